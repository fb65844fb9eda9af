"""Embeddings by matrix, by function, by patterns and combined, and their freedoms."""
