"""Potts models from plmc and from DCA tools."""

from __future__ import annotations

import csv
import io
import re
import struct
from reprlib import repr as brief

import numpy as np
import pandas as pd

from gaugekit._utils.checks import require_finite
from gaugekit._utils.files import Content
from gaugekit._utils.types import BoolArray
from gaugekit.embeddings.patterns.tables import up_to_order
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.models.model import Model, adopt
from gaugekit.sequences.space import DNA, PROTEIN, RNA, SequenceSpace

_STATES = {21: "-" + PROTEIN, 5: "-" + RNA}  # the letters of so many numbered states
DCA_LINE = re.compile(
    r"(?im)^[ \t]*(J([ \t]+\d+){2}([ \t]+\S+){3}|h[ \t]+\d+([ \t]+\S+){2})[ \t]*$"
)


def read_plmc(content: Content, alphabet: str | None) -> Model:
    """Read plmc's or EVcouplings' parameters: version 2 in either precision, or version 1."""
    length, q, valid, invalid = struct.unpack_from("<4i", content[:16].ljust(16))
    n, pairs = valid + invalid, length * (length - 1) // 2
    numbers = 2 * length * q + 2 * pairs * q * q
    sizes = {width: 20 + q + 5 * length + width * (5 + n + numbers) for width in (4, 8)}
    width = next((width for width, size in sizes.items() if size == len(content)), 0)
    if min(length, q) > 0 and min(valid, invalid) >= 0 and width:
        start = 20 + 5 * width
        letters, start = content[start : start + q].decode("latin-1"), start + q + width * n
        couplings = np.frombuffer(
            content, f"<f{width}", offset=len(content) - width * pairs * q * q
        )
    elif min(length, q) > 0 and len(content) == 8 + 5 * length + 4 * numbers + 8 * pairs:
        letters, start, width = alphabet or (PROTEIN if q == 20 else _STATES.get(q, "")), 8, 4
        if len(letters) != q:
            raise InvalidInputError(
                f"it does not name its {q} states; give their letters as ",
                Argument("alphabet"),
                ".",
            )
        # Each pair has its two sites, its frequencies and its couplings.
        blocks = np.frombuffer(content, "<f4", offset=start + 5 * length + 8 * length * q)
        couplings = blocks.reshape(pairs, 2 + 2 * q * q)[:, 2 + q * q :].ravel()
    else:
        raise InvalidInputError(
            f"its header claims {length:,} sites, {q:,} characters and {n:,} sequences, which take "
            f"{sizes[4]:,} bytes, but it has {len(content):,}; it is cut short or is no plmc file."
        )
    positions = np.frombuffer(content, "<i4", length, start + length).tolist()
    fields = np.frombuffer(
        content, f"<f{width}", length * q, start + 5 * length + width * length * q
    )
    with np.errstate(invalid="ignore"):
        theta = np.concatenate([[0], fields, couplings], dtype=np.float64)
    require_finite(theta, "the parameter theta")
    return adopt(up_to_order(SequenceSpace(letters, positions=positions), 2), theta, None)


def read_dca(text: str, letters: str | None) -> Model:
    """Read lines ``J i j a b value`` and ``h i a value``. Entries that are missing are 0."""
    text = re.sub(r"(?m)^#.*", "", text) if "#" in text else text
    try:
        frame = pd.read_csv(
            io.StringIO("0 1 2 3 4 5\n" + text), sep=r"\s+", dtype=object, na_filter=False,
            skip_blank_lines=False, quoting=csv.QUOTE_NONE,
        )  # fmt: skip
        if not isinstance(frame.index, pd.RangeIndex):
            raise pd.errors.ParserError("line 2")
    except pd.errors.ParserError as error:
        line = int((re.findall(r"line (\d+)", str(error)) or ["2"])[0]) - 1
        raise InvalidInputError(f"line {line} has too many fields; correct it.") from None
    frame = frame[frame["0"] != ""]
    cells, lines = frame.to_numpy().T, frame.index + 1

    def require(good: BoolArray, fault: str) -> None:
        for row in np.flatnonzero(~good)[:1] % len(lines):
            shown = " ".join(cells[:, row]).strip()[:60]
            raise InvalidInputError(f"line {lines[row]} ({shown!r}) {fault}; correct it.")

    pair = np.isin(cells[0], ["J", "j"])
    field = np.isin(cells[0], ["h", "H"]) & (cells[4] == "")
    values = np.fromiter(map(_number, np.where(pair, cells[5], cells[3])), float)
    require((pair | field) & np.isfinite(values), "is not 'J i j a b value' or 'h i a value'")
    # A field is held as a coupling of a site with itself.
    codes, names = pd.factorize(np.r_[cells[1], np.where(pair, cells[2], cells[1])])
    numbers = np.array([int(name) if name.isdecimal() and len(name) < 9 else -1 for name in names])
    require(numbers[codes] >= 0, "has a site that is no number from 0")
    require(numbers[codes] < 10 * len(names) + 100, "has a site far beyond all the others")
    i, j = numbers[codes].reshape(2, -1)
    require(field | (i != j), "couples a site with itself")
    length = int(numbers.max()) + 1
    codes, states = pd.factorize(
        np.r_[np.where(pair, cells[3], cells[2]), np.where(pair, cells[4], cells[2])]
    )
    of_fields = np.unique(codes[: len(field)][field]).tolist()
    alphabet, places = _alphabet(
        [state.upper() for state in states], of_fields, field.sum() / length, letters
    )
    require(np.array(places)[codes] >= 0, f"has a state that is not one of {brief(alphabet)}")
    a, b = np.array(places)[codes].reshape(2, -1)

    embedding, q = up_to_order(SequenceSpace(alphabet, length), 2), len(alphabet)
    i, j, a, b = np.where(i > j, [j, i, b, a], [i, j, a, b])
    table = i * (2 * length - i - 1) // 2 + j - i - 1
    index = 1 + np.where(pair, length * q + (table * q + a) * q + b, i * q + a)
    theta = np.zeros(embedding.n_features)
    theta[index] = values
    require(theta[index] == values, "differs from another line for the same parameter")
    return adopt(embedding, theta, None)


def _number(text: str) -> float:
    """pandas' own parser is not exact, and some versions of it let an overflow through."""
    try:
        return float(text)
    except ValueError:
        return np.nan


def _alphabet(
    states: list[str], of_fields: list[int], fields_per_site: float, given: str | None
) -> tuple[str | list[str], list[int]]:
    """Return the alphabet, and each state's place in it or −1. `of_fields` indexes `states`."""
    if 2 * sum(state.isdecimal() for state in states) > len(states):
        numbers = [int(s) if s.isdecimal() and len(s) < 4 else -1 for s in states]
        counted = [numbers[i] for i in of_fields]
        whole = fields_per_site >= 1 + max(counted, default=0)
        q = max(1, 1 + max(counted if whole else numbers))
        if given and (len(given) < q or (whole and len(given) > q)):
            raise InvalidInputError(
                f"it has {q} states, and alphabet has {len(given)} letters; give {q}."
            )
        named = given or _STATES.get(q) or list(map(str, range(q)))
        return named, [number if number < len(named) else -1 for number in numbers]
    alphabet = "".join(sorted({state for state in states if len(state) == 1}))
    if fields_per_site < len(alphabet):  # a sparse file need not show every letter
        standard = ["-" + letters for letters in (DNA, RNA, PROTEIN)]
        alphabet = next((own for own in standard if set(alphabet) <= set(own)), alphabet)
    return alphabet, [alphabet.find(state) if len(state) == 1 else -1 for state in states]
