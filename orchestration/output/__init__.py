"""Tables as text, and the one way to write a file."""
