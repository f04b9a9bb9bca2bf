"""The view of a stopped program."""
