"""Models in files: which kind a file is, and the two kinds that are tables."""

from __future__ import annotations

import re
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from gaugekit._files import PathLike, about, read_bytes, read_text, suffix
from gaugekit._types import FloatArray, IntArray, Position
from gaugekit.errors import InvalidInputError
from gaugekit.io.arrays import low_order
from gaugekit.io.cells import key, unguarded
from gaugekit.io.patterns import assemble
from gaugekit.io.potts import DCA_LINE, read_dca, read_plmc
from gaugekit.io.table import Table
from gaugekit.model import Model
from gaugekit.space import SequenceSpace
from gaugekit.storage.archive import load

_MAX_PLMC = 2**34  # bytes: 3,000 sites of protein


def read_model(path: PathLike) -> Model:
    """Read a native ``.npz``, a parameter table, a plmc file, DCA text or a Logomaker matrix."""
    kind = suffix(path)
    if kind == ".npz":
        return load(path)
    with about(path):
        if kind not in (".csv", ".tsv", ".xlsx", ".parquet", ".pq"):
            content = read_bytes(path, _MAX_PLMC)
            if b"\0\0" in content[:8]:  # the high bytes of L and q
                return read_plmc(content)
            is_dca = DCA_LINE.search(
                content[:4096].decode("utf-8-sig", "replace").replace("\r", "\n")
            )
            del content
            if is_dca:
                return read_dca(read_text(path))
        table = Table(path, ["order", "value", "position_1", "character_1", "pos", "position"])
        if table.find("position_1") is not None:
            return _parameter_table(table)
        for name in ("pos", "position", ""):
            if name in (keys := list(map(key, table.names))):
                return _matrix(table, keys.index(name))
        raise InvalidInputError(
            f"its columns {table.names} are not a model's; give order, position_1, character_1, …, "
            "value, or pos and a column per character."
        )


def _values(table: Table, columns: list[int]) -> FloatArray:
    values = np.column_stack([table.numbers(j) for j in columns])
    for i, j in np.argwhere(~np.isfinite(values))[:1]:
        raise InvalidInputError(
            f"{table.where(i)} has no finite number for {table.names[columns[j]]!r}; give one."
        )
    return values


def _position(text: str) -> Position:
    """pandas writes a column of integers with gaps as 39.0."""
    whole = re.fullmatch(r"(0|-?[1-9]\d{0,17})([.,]0+)?", text)
    return int(whole[1]) if whole else unguarded(text)


def _matrix(table: Table, at: int) -> Model:
    columns = [
        j
        for j, name in enumerate(table.names)
        if j != at and (len(name) == 1 or (name and table.is_numeric(j)))
    ]
    letters = [table.names[j] for j in columns]
    if any(len(letter) > 1 for letter in letters):
        raise InvalidInputError(f"its columns {letters} are not single characters; rename them.")
    space = SequenceSpace("".join(letters).upper(), positions=map(_position, table.text(at)))
    return Model(low_order(space, 1), np.r_[0, _values(table, columns).ravel()])


def _parameter_table(table: Table) -> Model:
    top = sum(bool(re.fullmatch(r"position_\d+", key(name))) for name in table.names)
    batch = [j for j, name in enumerate(table.names) if re.fullmatch(r"value_\d+", key(name))]
    values = _values(table, batch) if batch else _values(table, [table.column("value")])[:, 0]
    ats, labels = _cells(table, "position", top)
    chars, tokens = _cells(table, "character", top)
    names = list(dict.fromkeys(map(_position, labels)))
    ats = np.array([*(names.index(_position(label)) for label in labels), -1])[ats]
    orders = (ats >= 0).sum(axis=1)
    wrong = ((ats >= 0) != (chars >= 0)).any(axis=1)
    if (j := table.find("order")) is not None:
        wrong |= table.numbers(j) != orders
    for i in np.flatnonzero(wrong)[:1]:
        raise InvalidInputError(
            f"{table.where(int(i))} does not have as many positions and characters as its order; "
            "correct it."
        )
    ranked = _site_order(names, ats, orders)
    sites, codes = np.r_[np.argsort(ranked), -1][ats], np.full(ats.shape, -1)
    cells, pairs = pd.factorize((sites * len(tokens) + chars)[ats >= 0])
    alphabets: list[list[str]] = [[] for _ in names]
    places = []
    for site, token in zip(*np.divmod(pairs, len(tokens)), strict=True):
        places.append(len(alphabets[site]))
        alphabets[site].append(unguarded(tokens[token]))
    codes[ats >= 0] = np.array(places, int)[cells]
    space = SequenceSpace.per_site(alphabets, [names[i] for i in ranked])
    return assemble(space, sites, codes, values, table.where)


def _cells(table: Table, stem: str, top: int) -> tuple[IntArray, list[str]]:
    """Return the numbered columns as indices into their distinct texts; −1 is an empty cell."""
    cells = np.array([table.text(table.column(f"{stem}_{k + 1}")) for k in range(top)], object).T
    codes, texts = pd.factorize(np.where(cells == "", None, cells).ravel())  # type: ignore[call-overload]
    return codes.reshape(cells.shape), list(texts)


def _site_order(names: list[Position], ats: IntArray, orders: IntArray) -> list[int]:
    """Return the sites in the order of a sequence.

    A table as we write it has them in that order, both down the rows and within each row. If it
    has been sorted some other way, the rows still tell, and else the numbers do.
    """
    singles = ats[orders == 1].max(axis=1)
    as_written = orders[0] == 0 and np.count_nonzero(np.diff(singles)) < len(names)
    ranked = list(range(len(names)))
    if not as_written and all(isinstance(name, int) for name in names):
        ranked.sort(key=names.__getitem__)
    edges = np.unique(
        (ats[:, :-1] * len(names) + ats[:, 1:])[(ats[:, 1:] >= 0) & (ats[:, :-1] >= 0)]
    )
    before, after, place = *np.divmod(edges, len(names)), np.argsort(ranked)
    if (place[before] <= place[after]).all():
        return ranked
    sorter: TopologicalSorter[int] = TopologicalSorter({site: [] for site in ranked})
    for earlier, later in zip(before.tolist(), after.tolist(), strict=True):
        sorter.add(later, earlier)
    try:
        return list(sorter.static_order())
    except CycleError:  # rows list their positions in no fixed order
        return ranked
