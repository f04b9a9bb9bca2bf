"""Keeps the secrets of a project from the model, and their masks out of its files."""
