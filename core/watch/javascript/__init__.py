"""Node has no parser to offer, so its watcher asks here where probes go and how to rewrite a script."""
