"""Debugging Node through its inspector protocol."""
