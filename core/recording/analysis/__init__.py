"""Working out causes: where a value came from, where an exception went, and what to suspect."""
