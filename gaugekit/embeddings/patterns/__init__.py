"""Embeddings with one indicator per pattern: where their parameters lie, and the site sweep."""
