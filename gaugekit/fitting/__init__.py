"""From measurements to gauge-fixed parameters."""
