"""The chat pane and what it shows."""
