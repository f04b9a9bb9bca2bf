"""Code that runs inside the debugged program."""
