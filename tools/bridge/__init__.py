"""The debug bridge: putting probes in, reading them, and taking them out."""
