"""Turning the bytes that a program prints into a screen."""
