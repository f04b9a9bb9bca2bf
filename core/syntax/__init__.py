"""The table of languages, and parsing them."""
