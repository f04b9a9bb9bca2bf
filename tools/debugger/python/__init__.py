"""Debugging Python through debugpy."""
