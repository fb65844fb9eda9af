"""Fitting every order at once, on the grid of all sequences."""
