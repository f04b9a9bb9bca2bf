"""The probe tools: putting probes in, reading them, and taking them out."""
