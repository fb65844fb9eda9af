"""Models in files: which kind a file is, and our own table of parameters."""

from __future__ import annotations

import re
from collections.abc import Callable
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np
import pandas as pd

from gaugekit._utils.files import MAX_TEXT, PathLike, about, plain_text, suffix, unpacked
from gaugekit._utils.types import FloatArray, Indices, Position
from gaugekit.core.embedding import Embedding, require_embedding
from gaugekit.errors import InvalidInputError
from gaugekit.io import matrices
from gaugekit.io.cells import key, position, unguarded
from gaugekit.io.columns import SITES
from gaugekit.io.features import embedding_of, in_order
from gaugekit.io.foreign import refuse_foreign
from gaugekit.io.grid import table_of
from gaugekit.io.motifs import MOTIF, read_motif
from gaugekit.io.patterns import assemble, distinct_rows
from gaugekit.io.potts import DCA_LINE, read_dca, read_plmc
from gaugekit.io.table import Table
from gaugekit.models.model import Model
from gaugekit.sequences.space import SequenceSpace
from gaugekit.storage.archive import load

Label = TypeVar("Label")
_MAX_PLMC = 2**34  # bytes: 3,000 sites of protein
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".pq")


def read_model(
    path: PathLike,
    *,
    alphabet: str | None = None,
    sheet: str | None = None,
    embedding: Embedding | None = None,
) -> Model:
    """Read a native ``.npz``, a parameter table, plmc's or a DCA tool's model, a matrix or a motif.

    Parameters
    ----------
    path
        The file.
    alphabet
        The letters of a Potts model whose file only numbers its states.
    sheet
        The sheet of a workbook that has several.
    embedding
        The features of a table that only names them.

    Returns
    -------
    Model
    """
    if suffix(path) == ".npz":
        return load(path)
    with about(path):
        kind, content = unpacked(path, MAX_TEXT if suffix(path) in _TABLES else _MAX_PLMC)
        if kind not in _TABLES:
            refuse_foreign(content)
            if b"\0\0" in content[:8]:  # the high bytes of L and q
                return read_plmc(content, alphabet)
            head = plain_text(content[:4096])
            if DCA_LINE.search(head):
                return read_dca(plain_text(content), alphabet)
            if MOTIF.search(head):
                return read_motif(plain_text(content))
        table = table_of(kind, content, ["order", "value", "position_1", "feature", *SITES], sheet)
        if table.find("position_1") is not None:
            return _parameter_table(table)
        if table.find("feature") is not None:
            embedding = embedding_of(table) if embedding is None else require_embedding(embedding)
            values, phenotypes = _values(table)
            return Model(embedding, in_order(table, values, embedding), phenotypes)
        if matrices.is_matrix(table) or matrices.names_sites(table):
            return matrices.read_matrix(table)
        raise InvalidInputError(
            f"its columns {table.names} are not a model's; give order, position_1, character_1, …, "
            "value, or pos and a column per character."
        )


def _values(table: Table) -> tuple[FloatArray, list[str] | None]:
    """Return θ, and the names of a batch's phenotypes if they have any."""
    batch = {j: name[6:] for j, name in enumerate(table.names) if key(name).startswith("value_")}
    single = table.find("value") is not None or not batch
    columns = [table.column("value")] if single else list(batch)
    values = np.column_stack([table.numbers(j) for j in columns])
    if not np.isfinite(values).all():
        i, j = np.argwhere(~np.isfinite(values))[0]
        raise InvalidInputError(
            f"{table.where(i)} has no finite number for {table.names[columns[j]]!r}; give one."
        )
    if single:
        return values[:, 0], None
    names = list(batch.values())
    return values, None if all(map(str.isdecimal, names)) else names


def _parameter_table(table: Table) -> Model:
    top = sum(bool(re.fullmatch(r"position_\d+", key(name))) for name in table.names)
    values, phenotypes = _values(table)
    ats, names = _cells(table, "position", top, position)
    # Where pandas has made 39.0 of a position, it has done the same to a character that is a digit.
    floats = any(cell.endswith(".0") for cell in table.sample(table.column("position_1")))
    chars, tokens = _cells(table, "character", top, _digit if floats else unguarded)
    filled = ats >= 0
    orders, wrong = filled.sum(axis=0, dtype=np.int16), (filled != (chars >= 0)).any(axis=0)
    if (j := table.find("order")) is not None:
        wrong |= table.numbers(j) != orders
    if wrong.any():
        raise InvalidInputError(
            f"{table.where(wrong.argmax())} does not have as many positions and characters as its "
            "order; correct it."
        )
    distinct, singles = distinct_rows(ats.T), np.flatnonzero(orders == 1)
    ranked = _site_order(names, ats[:, distinct[1]], ats[:, singles].max(axis=0))
    sites = np.r_[np.argsort(ranked), -1].astype(np.int32).take(ats)
    # Each site's characters, in the order in which its own parameters come.
    own = dict.fromkeys(
        zip(
            sites[:, singles].max(axis=0).tolist(),
            chars[:, singles].max(axis=0).tolist(),
            strict=True,
        )
    )
    alphabets: list[list[str]] = [[] for _ in names]
    places = np.full((len(names) + 1, len(tokens) + 1), -1, np.int32)
    for site, token in own:
        places[site, token] = len(alphabets[site])
        alphabets[site].append(tokens[token])
    codes = places[sites, chars]
    if (unknown := (filled & (codes < 0)).any(axis=0)).any():
        raise InvalidInputError(
            f"{table.where(unknown.argmax())} has a character whose parameter of order 1 is "
            "missing; is it cut short? Give every one, with 0 for none."
        )
    space = SequenceSpace.per_site(alphabets, [names[i] for i in ranked])
    model = assemble(space, sites.T, codes.T, values, table.where, distinct)
    return model if phenotypes is None else Model(model.embedding, model.theta, phenotypes)


def _digit(text: str) -> str:
    return str(position(text))


def _cells(
    table: Table, stem: str, top: int, read: Callable[[str], Label]
) -> tuple[Indices, list[Label]]:
    """Return the numbered columns as rows of indices into their distinct labels; −1 is empty."""
    labels: dict[Label, int] = {}
    cells = np.empty((top, len(table)), np.int32)
    for k in range(top):
        places, texts = table.levels(table.column(f"{stem}_{k + 1}"))
        own = [labels.setdefault(read(text), len(labels)) if text else -1 for text in texts]
        np.array(own, np.int32).take(places, out=cells[k], mode="clip")
    return cells, list(labels)


def _site_order(names: list[Position], ats: Indices, singles: Indices) -> list[int]:
    """Return the sites in the order of a sequence, given the orbits and the rows of order 1.

    A table as we write it has them in that order, both down the rows and within each row. If it
    has been sorted some other way, the rows still tell, and else the numbers do.
    """
    as_written = ats[:, 0].max() < 0 and np.count_nonzero(np.diff(singles)) < len(names)
    ranked = list(range(len(names)))
    if not as_written and all(isinstance(name, int) for name in names):
        ranked.sort(key=names.__getitem__)
    pairs = ats[:-1] * np.int64(len(names)) + ats[1:]
    edges = pd.unique(pairs[(ats[1:] >= 0) & (ats[:-1] >= 0)])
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
