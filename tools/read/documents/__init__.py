"""PDF, Office, ePub and HTML documents as Markdown."""
