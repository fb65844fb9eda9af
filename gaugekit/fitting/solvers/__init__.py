"""Minimizing one problem under one penalty."""
