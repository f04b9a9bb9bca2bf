"""Probe events: finding them in output and keeping them."""
