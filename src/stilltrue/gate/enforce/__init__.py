"""The ways in that carry out an allowed call themselves: the decorator, the sandbox and the proxy."""
