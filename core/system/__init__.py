"""Working with the machine: replacing a file, its proxies, and how to install what it lacks."""
