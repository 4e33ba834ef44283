"""The processes that run users' code, and see what it uses."""
