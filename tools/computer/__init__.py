"""`computer`: the screen, windows, mouse, keyboard and clipboard."""
