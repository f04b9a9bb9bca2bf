"""What a page reports: its console, errors, workers and probes, placed in the source."""
