"""A file as the model is shown it: its text, the chosen lines, and which versions it has seen."""
