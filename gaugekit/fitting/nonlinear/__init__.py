"""Fits whose loss is not quadratic in θ: through a link, or of counts."""
