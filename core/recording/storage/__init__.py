"""How a recording lies on disk, and stays within its caps."""
