"""Alignments, as sequences and as a distribution p."""

from __future__ import annotations

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from reprlib import repr as brief

import numpy as np

from gaugekit._utils.checks import non_negative, plural, require_extra
from gaugekit._utils.files import Content, PathLike, about, plain_text, unpacked
from gaugekit._utils.types import Position
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.io.foreign import refuse_foreign
from gaugekit.sequences.distribution import Distribution
from gaugekit.sequences.space import SequenceSpace

_FASTA = (".a2m", ".a3m", ".fasta", ".fa", ".fas", ".faa", ".fna", ".afa")
_INSERTIONS = str.maketrans("", "", "abcdefghijklmnopqrstuvwxyz.")


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """An alignment's columns for each site of a space, in its letters. Printing it says how."""

    space: SequenceSpace
    records: list[str]
    columns: list[int] | None
    """Those that were taken, counted from 1, if the alignment has more."""
    ignored: dict[str, int]
    """How often each letter stands at a site whose alphabet lacks it."""

    @property
    def sequences(self) -> list[str]:
        """The records that have no such letter, and so are sequences of the space."""
        alphabets = self.space.alphabets
        if not self.ignored:
            return self.records
        return [
            s for s in self.records if all(c in own for c, own in zip(s, alphabets, strict=True))
        ]

    def distribution(self, pseudocount: float = 0) -> Distribution:
        """Return each site's frequencies among the letters of its alphabet.

        Parameters
        ----------
        pseudocount
            Added to every count.

        Returns
        -------
        Distribution
        """
        extra, joined, rows = non_negative(pseudocount, "pseudocount"), "".join(self.records), []
        for site, alphabet in enumerate(self.space.alphabets):
            column = joined[site :: self.space.length]
            counts = np.array([column.count(c) * (len(c) == 1) + extra for c in alphabet])
            if not counts.any():
                raise InvalidInputError(
                    f"The alignment has no character of position {self.space.positions[site]!r} in "
                    "its column; give the model's own alignment."
                )
            rows.append(counts / counts.sum())
        return self.space.distribution(rows)

    def __str__(self) -> str:
        lines = [f"Read {plural(len(self.records), 'aligned sequence')}"]
        if self.columns:
            lines[0] += f", in the columns from {self.columns[0]} to {self.columns[-1]}"
        if self.ignored:
            each = ", ".join(f"{n:,} {letter}" for letter, n in self.ignored.items())
            lines.append(f"Left out letters that the model lacks at their sites: {each}")
        return "\n".join(lines)


def is_alignment(kind: str, content: Content) -> bool:
    return kind in _FASTA or content[:4096].lstrip(b"\xef\xbb\xbf \r\n")[:11].startswith(
        (b">", b"# STOCKHOLM")
    )


def read_alignment(path: PathLike) -> list[str]:
    """Return the match columns of an aligned FASTA, A2M, A3M or Stockholm file, in upper case.

    In ``.a2m`` and ``.a3m`` files, lower case and ``.`` are insertions, and are dropped. In a
    Stockholm file, so are the columns that its reference line leaves out.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    list of str
    """
    with about(path):
        return read_records(*unpacked(path), None)[1]


def read_aligned(
    path: PathLike, space: SequenceSpace, alignment_columns: Iterable[int] | None = None
) -> Alignment:
    """Return an alignment as it applies to `space`.

    T and U stand for each other, and so do the gaps ``-`` and ``.``.

    Parameters
    ----------
    path
        The file.
    space
        The sequences.
    alignment_columns
        Picks some, counted from 1, if it has more match columns than there are sites. By default
        they are the space's positions, counted from the first record's start if its name ends like
        ``/20-159``.

    Returns
    -------
    Alignment
    """
    with about(path):
        names, records = read_records(*unpacked(path), space)
        width, picked = len(records[0]), None
        if alignment_columns is not None:
            picked = list(alignment_columns)
        elif width > space.length:
            picked = _columns_at(space.positions, names[0])
        taken = range(1, width + 1) if picked is None else picked
        if len(taken) != space.length or not 1 <= min(taken) <= max(taken) <= width:
            asked = f", for which the columns {brief(picked)} will not do" if picked else ""
            raise InvalidInputError(
                f"it has {width} match columns and the model has {space.length} sites{asked}; give "
                "the model's own alignment, or pick some with ",
                Argument("alignment_columns"),
                ".",
            )
        if picked:
            take = itemgetter(*(column - 1 for column in picked))
            records = ["".join(take(record)) for record in records]
        records = respelled(records, space)
        joined, ignored = "".join(records), Counter[str]()
        for site, alphabet in enumerate(space.alphabets):
            ignored.update(
                joined[site :: space.length].translate(dict.fromkeys(ord(c[0]) for c in alphabet))
            )
        return Alignment(space, records, picked, dict(ignored.most_common()))


def _columns_at(positions: tuple[Position, ...], name: str) -> list[int] | None:
    """Return the columns that `positions` number. Those from 0 or 1 on could be any model's."""
    numbers, n = [at for at in positions if isinstance(at, int)], len(positions)
    if len(numbers) < n or numbers in (list(range(n)), list(range(1, n + 1))):
        return None
    start = int((re.findall(r"/(\d+)-\d+$", name) or [1])[0])
    return [at - start + 1 for at in numbers]


def read_distribution(
    path: PathLike,
    space: SequenceSpace,
    pseudocount: float = 0,
    alignment_columns: Iterable[int] | None = None,
) -> Distribution:
    """Return the frequencies in an alignment, as `read_aligned` finds them.

    A letter that a site's alphabet lacks, such as X, does not count there. A warning counts them.

    Parameters
    ----------
    path
        The file.
    space
        The sequences.
    pseudocount
        Added to every count.
    alignment_columns
        The model's match columns, counted from 1.

    Returns
    -------
    Distribution
    """
    alignment = read_aligned(path, space, alignment_columns)
    if alignment.ignored:
        warnings.warn(f"{path}: {alignment}".replace("\n", ". "), stacklevel=2)
    return alignment.distribution(pseudocount)


def respelled(texts: list[str], space: SequenceSpace) -> list[str]:
    """Return sequences with the space's own case, its gap, and its T or U."""
    own = {token for alphabet in set(space.alphabets) for token in alphabet}
    changes = {a: b for a, b in ("-.", ".-") if a not in own and b in own}
    if set("".join(own)) <= set("ACGTUN-."):
        changes |= {a: b for a, b in ("TU", "UT") if a not in "".join(own) and b in "".join(own)}
    if all(token == token.upper() for token in own):
        texts = list(map(str.upper, texts))
    for a, b in changes.items():
        texts = [text.replace(a, b) for text in texts]
    return texts


def read_records(
    kind: str, content: Content, space: SequenceSpace | None
) -> tuple[list[str], list[str]]:
    """Return the names and the match columns of an alignment's records."""
    require_extra("Bio", "io")
    refuse_foreign(content)
    text = plain_text(content[:].rstrip(b"\0"))  # as MMseqs2 ends its files
    dots = space is not None and "." in space.alphabets[0]
    records = (
        _stockholm(text) if text.lstrip().startswith("# STOCKHOLM") else _fasta(text, kind, dots)
    )
    if not records:
        raise InvalidInputError("it has no FASTA record; start each with a line '>name'.")
    width = len(records[0][1])
    for number, (title, letters) in enumerate(records, 1):
        if len(letters) != width or not letters:
            raise InvalidInputError(
                f"record {number} ({title[:40]!r}) has {len(letters)} match columns and "
                f"the first has {width}; give a whole alignment. Lower case marks "
                "insertions in a file named .a2m or .a3m, and nothing in any other."
            )
    names = [title.partition(" ")[0] for title, _ in records]
    return names, [letters.upper().replace(".", "-") for _, letters in records]


def _fasta(text: str, kind: str, dots_are_gaps: bool) -> list[tuple[str, str]]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    lines = io.StringIO(re.sub(r"(?m)^[ \t]+|^[#;].*", "", text))
    records = [(title, "".join(letters.split())) for title, letters in SimpleFastaParser(lines)]
    if kind == ".a3m":  # HH-suite's predictions of structure, and its consensus
        records = [record for record in records if not record[0].startswith(("ss_", "sa_", "aa_"))]
        if len(records) > 1 and records[0][0].partition(" ")[0].endswith("_consensus"):
            del records[0]
    if kind not in (".a2m", ".a3m") or (dots_are_gaps and all(s == s.upper() for _, s in records)):
        return records
    return [(title, letters.translate(_INSERTIONS)) for title, letters in records]


def _stockholm(text: str) -> list[tuple[str, str]]:
    from Bio import AlignIO

    try:
        alignment = AlignIO.read(io.StringIO(text.lstrip()), "stockholm")
    except Exception as error:  # Biopython has several errors for a damaged file
        raise InvalidInputError(
            f"it is not one whole Stockholm alignment ({error}); save it again."
        ) from error
    rows = [str(record.seq) for record in alignment]
    if reference := alignment.column_annotations.get("reference_annotation"):
        match = [j for j, c in enumerate(reference) if c not in ".-~_"]
    else:  # as Pfam has it, with insertions in lower case
        match = [
            j
            for j, column in enumerate(map("".join, zip(*rows, strict=True)))
            if column == column.upper()
        ]
        match = match if any(map(str.isupper, "".join(rows))) else list(range(len(rows[0])))
    return [
        (record.id, "".join(row[j] for j in match))
        for record, row in zip(alignment, rows, strict=True)
    ]
