"""Talking to the model service."""
