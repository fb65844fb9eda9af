"""Choosing the penalty and the noise."""
