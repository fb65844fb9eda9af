"""The design matrix of the measured sequences: as a matrix, an operator or patterns."""
