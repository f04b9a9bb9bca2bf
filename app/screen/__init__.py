"""The Textual app: its layout, keys, themes, start-up and shutdown."""
