"""PDF pages as Markdown, rebuilt from where each character is drawn."""
