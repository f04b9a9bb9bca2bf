"""/debug, which looks into Workbench itself."""
