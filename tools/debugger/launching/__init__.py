"""Working out what to debug, and with which adapter."""
