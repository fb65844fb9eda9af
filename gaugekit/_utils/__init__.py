"""Plumbing: checks, types, files, threads and compilation."""
