"""Serving an editor over the Agent Client Protocol."""
