"""What a model says about its landscape, averaged over a distribution of sequences."""
