"""The protocols, `Projection`, and what any embedding can do."""
