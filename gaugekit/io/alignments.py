"""Alignments, as sequences and as a distribution p."""

from __future__ import annotations

import io
import re

import numpy as np

from gaugekit._checks import non_negative, require_extra
from gaugekit._files import PathLike, about, read_text, suffix
from gaugekit.distribution import Distribution
from gaugekit.errors import InvalidInputError
from gaugekit.space import SequenceSpace

ALIGNMENTS = (".a2m", ".a3m", ".fasta", ".fa", ".fas", ".faa", ".fna", ".afa")
_INSERTIONS = str.maketrans("", "", "abcdefghijklmnopqrstuvwxyz.")


def read_alignment(path: PathLike) -> list[str]:
    """Return the match columns of an aligned FASTA, A2M or A3M file, in upper case.

    In ``.a2m`` and ``.a3m`` files, lower case and ``.`` are insertions, and are dropped.
    """
    require_extra("Bio", "io")
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    with about(path):
        text = re.sub(r"(?m)^[ \t]+|^[#;].*", "", read_text(path))
        insertions, sequences = suffix(path) in (".a2m", ".a3m"), list[str]()
        for number, (title, letters) in enumerate(SimpleFastaParser(io.StringIO(text)), 1):
            if title.startswith(("ss_", "sa_")):  # HH-suite's predictions of structure
                continue
            letters = "".join(letters.split())
            sequences.append(
                letters.translate(_INSERTIONS) if insertions else letters.upper().replace(".", "-")
            )
            if len(sequences[-1]) != len(sequences[0]) or not sequences[-1]:
                raise InvalidInputError(
                    f"record {number} ({title[:40]!r}) has {len(sequences[-1])} match columns and "
                    f"the first has {len(sequences[0])}; give a whole alignment. Lower case marks "
                    "insertions in a file named .a2m or .a3m, and nothing in any other."
                )
        if not sequences:
            raise InvalidInputError("it has no FASTA record; start each with a line '>name'.")
        return sequences


def read_distribution(path: PathLike, space: SequenceSpace, pseudocount: float = 0) -> Distribution:
    """Return the frequencies in an alignment that has a match column for each site of `space`.

    A letter that a site's alphabet lacks, such as X, does not count at that site.
    """
    sequences, extra = read_alignment(path), non_negative(pseudocount, "pseudocount")
    with about(path):
        if len(sequences[0]) != space.length:
            raise InvalidInputError(
                f"it has {len(sequences[0])} match columns and the model has {space.length} sites; "
                "cut it to the model's columns."
            )
        joined, rows = "".join(sequences), []
        for site, alphabet in enumerate(space.alphabets):
            column = joined[site :: space.length]
            counts = np.array([column.count(c) * (len(c) == 1) + extra for c in alphabet])
            if not counts.any():
                raise InvalidInputError(
                    f"column {site + 1} has no character of position {space.positions[site]!r}; "
                    "give the model's own alignment, or a pseudocount."
                )
            rows.append(counts / counts.sum())
        return space.distribution(rows)
