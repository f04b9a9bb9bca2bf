"""Putting a probe into a source file."""
