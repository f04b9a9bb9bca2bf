"""Rewriting a module's syntax tree for probes, traces and recordings."""
