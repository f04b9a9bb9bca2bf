"""Seeing what the agent changed, and taking it back."""
