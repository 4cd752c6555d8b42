"""What particular programs do with their arguments. `calls` has the table of which module knows which."""
