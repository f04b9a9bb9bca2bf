"""Search and rewrite by syntax, on ast-grep."""
