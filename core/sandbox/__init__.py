"""The operating-system sandbox of `--approval auto`."""
