"""From the description of a gauge to its `Projection`."""
