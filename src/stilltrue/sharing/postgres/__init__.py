"""Uses PostgreSQL as a remote, for more runners than git pushes can serve. It needs the `postgres` extra."""
