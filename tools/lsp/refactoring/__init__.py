"""Renames and code actions."""
