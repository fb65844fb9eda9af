"""An example of a gaugekit plugin."""

from gaugekit_example.embedding import KmerCounts
from gaugekit_example.gauge import Mutagenized

__all__ = ["KmerCounts", "Mutagenized"]
