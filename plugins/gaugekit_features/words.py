"""Counts of words, wherever they lie in the sequence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product

import numpy as np

import gaugekit as gk
from gaugekit_features.symmetry import complements
from gaugekit_features.tables import (
    CONSTANT,
    Features,
    Label,
    Table,
    from_tables,
    require_number,
    require_size,
    require_space,
)

Shape = tuple[int, tuple[int, ...]]
"""The width of a word, and where in it the letters lie."""


def kmers(
    space: gk.SequenceSpace, k: int, both_strands: bool = False, circular: bool = False
) -> Features:
    """A constant, and the counts of words of 1 to k letters.

    The words of each length are a group of that order.

    Parameters
    ----------
    space
        The sequences, of one length or several.
    k
        The longest word.
    both_strands
        Whether a word and its reverse complement are one feature.
    circular
        Whether words run on from the end of a sequence to its start.

    Returns
    -------
    Features

    Examples
    --------
    >>> from gaugekit_features import kmers
    >>> gk.freedom_space(kmers(gk.SequenceSpace("AB", 4), 2)).dimension
    2
    """
    lengths = require_space(space).lengths
    k = require_number(k, "k", 1, lengths[0 if circular else -1])
    require_size(space.length * 2 * float(len(_letters(space))) ** min(k, 99), f"{k}-mers")
    shapes = [(j, tuple(range(j))) for j in range(1, k + 1)]
    make = partial(_counts, shapes, *_words(space, shapes, both_strands), circular)
    return Features(space, make, "kmers", k=k, both_strands=both_strands, circular=circular)


def gapped_kmers(
    space: gk.SequenceSpace, k: int, window: int, both_strands: bool = False
) -> Features:
    """A constant, and the counts of words with k letters and the rest gaps, in a sliding window.

    Parameters
    ----------
    space
        The sequences, of one length or several.
    k
        The letters in a word.
    window
        Its width, often called l.
    both_strands
        Whether a word and its reverse complement are one feature.

    Returns
    -------
    Features
    """
    window = require_number(window, "window", 1, require_space(space).length)
    k = require_number(k, "k", 1, window)
    tables = (space.length - window + 1) * math.comb(window, k)
    require_size(tables * len(_letters(space)) ** k, "These gapped k-mers")
    shapes = [(window, own) for own in combinations(range(window), k)]
    make = partial(_counts, shapes, *_words(space, shapes, both_strands), False)
    return Features(space, make, "gapped-kmers", k=k, window=window, both_strands=both_strands)


def _letters(space: gk.SequenceSpace) -> list[str]:
    """Return every site's characters, in the order of the largest alphabet."""
    alphabets = sorted(space.at_length(space.length).alphabets, key=len, reverse=True)
    return list(dict.fromkeys(c for alphabet in alphabets for c in alphabet))


def _words(
    space: gk.SequenceSpace, shapes: list[Shape], both_strands: bool
) -> tuple[list[str], list[gk.IntArray], list[Label]]:
    """Return the letters, each shape's feature for every word, and the features' labels."""
    letters = _letters(space)
    pairs = complements(letters) if both_strands else {}
    letters += [c for c in pairs.values() if c not in letters]
    gap = "_" if "." in letters else "."
    numbers: dict[tuple[str, ...], int] = {}
    labels, features = [CONSTANT], []
    for width, places in shapes:
        k, own = len(places), []
        group = f"{k}-mers" if width == k else f"gapped {k}-mers"
        for word in product(*(letters if i in places else [gap] for i in range(width))):
            if word not in numbers:
                other = tuple(pairs.get(c, c) for c in reversed(word)) if both_strands else word
                numbers[word] = numbers[other] = len(labels)
                labels.append(Label("/".join(map("".join, dict.fromkeys([word, other]))), k, group))
            own.append(numbers[word])
        features.append(np.reshape(own, [len(letters)] * k))
    return letters, features, labels


def _counts(
    shapes: list[Shape],
    letters: list[str],
    features: list[gk.IntArray],
    labels: Sequence[Label],
    circular: bool,
    space: gk.SequenceSpace,
) -> gk.MappedEmbedding:
    own, n = [list(map(letters.index, alphabet)) for alphabet in space.alphabets], space.length

    def tables() -> Iterator[Table]:
        for (width, places), words in zip(shapes, features, strict=True):
            for start in range(n if circular else n - width + 1):
                sites = [(start + place) % n for place in places]
                yield Table(sites, words[np.ix_(*(own[site] for site in sites))][..., None])

    return from_tables(space, tables(), labels)
