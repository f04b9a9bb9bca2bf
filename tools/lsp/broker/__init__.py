"""The process that owns the language servers, and the link to it."""
