"""Settings, trust, and where Workbench keeps its own files."""
