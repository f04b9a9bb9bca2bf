"""What `read` can open: one module for each kind of thing."""
