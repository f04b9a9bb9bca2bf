"""Which language servers exist, and which one serves a file."""
