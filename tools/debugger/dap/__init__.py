"""Debugging through any adapter that speaks the Debug Adapter Protocol."""
