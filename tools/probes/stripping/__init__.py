"""Finding leftover probes and taking them out."""
