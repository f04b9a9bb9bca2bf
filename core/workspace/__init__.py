"""The folders the agent may use, and the one way to write in them."""
