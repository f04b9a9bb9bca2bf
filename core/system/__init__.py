"""Working with the machine: files, locks, tasks, proxies, and how to install what it lacks."""
