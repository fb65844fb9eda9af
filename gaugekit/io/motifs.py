"""MEME and JASPAR motifs, as additive models of log₂ odds."""

from __future__ import annotations

import io
import re

import numpy as np

from gaugekit._utils.checks import require_extra
from gaugekit.errors import InvalidInputError
from gaugekit.io.matrices import additive_model
from gaugekit.models.model import Model

MOTIF = re.compile(
    r"(?m)^MEME version|^\s*A\s*\[?[ \t\d.]+\]?\s*\n\s*C\s*\[?[ \t\d.]+\]?\s*\n\s*G\s*\["
    r"|\A\s*>.*\n\s*A?[ \t\d.]+\n"
)
_FINE = 10**9


def read_motif(text: str) -> Model:
    """Return the one motif in `text`. If it has a count of 0, each site gets one count more."""
    require_extra("Bio", "io")
    from Bio import motifs

    meme, sites = "MEME version" in text, None
    if meme:
        # Biopython needs the optional lines, and rounds probabilities to counts of `nsites`.
        sites = int((re.findall(r"nsites=\s*(\d+)", text) or [20])[0])
        text = re.sub(r"(letter-probability matrix:).*\n\s*", rf"\1 nsites= {_FINE}\n", text)
        if "Background letter frequencies" not in text:
            even = "\nBackground letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25\n\n"
            text = text.replace("\nMOTIF", even + "MOTIF", 1)
        text = re.sub(r"[ \t]+", " ", text).replace("\nMOTIF", "\n\nMOTIF")
    try:
        found = list(
            motifs.parse(io.StringIO(text.strip() + "\n"), "minimal" if meme else "jaspar")
        )
        counts = [np.array([one.counts[c] for c in one.alphabet], float).T for one in found]
    except Exception as error:  # Biopython has several errors for a damaged file
        raise InvalidInputError(
            f"it is not a whole motif of DNA or RNA ({error}); save it again."
        ) from error
    if len(found) != 1:
        raise InvalidInputError(f"it has {len(found)} motifs; give a file with one.")
    [motif], [table] = found, counts
    totals = table.sum(axis=1, keepdims=True)
    if not (table.size and table.min() >= 0 and totals.all()):
        raise InvalidInputError(
            "its motif has a site with no counts, or a negative one; correct it."
        )
    background = np.array([motif.background[c] for c in motif.alphabet])
    extra = (not table.all()) / (sites or totals)
    odds = (table / totals + extra * background) / (1 + extra) / background
    return additive_model(np.log2(odds), motif.alphabet, range(len(table)))
