"""Turning text, code, diffs and Markdown into rows of styled text."""
