"""Watching a command from inside: the plan for its Python and Node processes, and what they report."""
