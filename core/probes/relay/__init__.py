"""The socket through which other Workbench processes share one probe buffer."""
