"""The prompt, and the menus and requests above it."""
