"""Features that people build by hand: words, letter properties, codons and symmetries."""

from gaugekit_features.codons import codons
from gaugekit_features.properties import SCALES, properties
from gaugekit_features.symmetry import Symmetry, oligomer, reverse_complement, tied, translation
from gaugekit_features.tables import Features
from gaugekit_features.words import gapped_kmers, kmers

__all__ = [
    "SCALES",
    "Features",
    "Symmetry",
    "codons",
    "gapped_kmers",
    "kmers",
    "oligomer",
    "properties",
    "reverse_complement",
    "tied",
    "translation",
]
