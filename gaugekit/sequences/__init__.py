"""Spaces, their encoding, distributions, and the orders on patterns."""
