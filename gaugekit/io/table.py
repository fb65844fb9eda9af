"""A table as people save it: its header is found, and its cells stay text until asked for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from operator import itemgetter
from reprlib import repr as brief

import numpy as np

from gaugekit._files import PathLike
from gaugekit._types import FloatArray
from gaugekit.errors import InvalidInputError
from gaugekit.io.cells import MISSING, NUMBER, key
from gaugekit.io.grid import Row, read_grid

_THOUSANDS = re.compile(r"[+\-]?[1-9]\d{0,2},\d{3}")


class Table:
    """The rows under a header. `known` names help to tell the header from a title."""

    def __init__(self, path: PathLike, known: Collection[str], sheet: str | None = None) -> None:
        grid, self._separator = read_grid(path, sheet)
        filled = [
            i for i, row in enumerate(grid) if any(row) and (row[0].strip() or "".join(row).strip())
        ]
        if not filled:
            raise InvalidInputError("it is empty; give a table with a header and some rows.")
        top = _header([grid[i] for i in filled[:200]], set(map(key, known)))
        header = ("sequence",) if top < 0 else grid[filled[top]]
        self.names = [name.strip() for name in header]
        self.names[0] = self.names[0].removeprefix("#").strip()
        kept = filled[top + 1 :]
        self.rows, self._lines = [grid[i] for i in kept], kept
        if set(map(len, self.rows)) - {len(header)} or header in self.rows:
            self._tidy(header)
        if not self.rows:
            raise InvalidInputError(f"it has no rows under its header {brief(self.names)}.")

    def _tidy(self, header: Row) -> None:
        """Drop comments and repeated headers, and refuse rows of another width."""
        width, kept = len(header), []
        named = max(i for i, name in enumerate(header) if name.strip()) + 1
        for i, row in enumerate(self.rows):
            if row == header or (row[0].startswith("#") and len(row) != width):
                continue
            if len(row) < named or "".join(row[width:]).strip():
                raise InvalidInputError(
                    f"{self.where(i)} has {len(row)} cells and the header has {width}: "
                    f"{brief(row)}. Correct or remove it; is the file cut short?"
                )
            kept.append(i)
        self.rows = [(*self.rows[i], *[""] * width)[:width] for i in kept]
        self._lines = [self._lines[i] for i in kept]

    def where(self, i: int) -> str:
        """Return the place in the file of the i-th row of data."""
        return f"row {self._lines[i] + 1}"

    def find(self, name: str) -> int | None:
        """Return the column with this name, whatever its case, if there is one."""
        found = [j for j, own in enumerate(self.names) if own == name]
        found = found or [j for j, own in enumerate(self.names) if key(own) == key(name)]
        if len(found) > 1:
            raise InvalidInputError(
                f"it has {len(found)} columns named {name!r}; rename all but one."
            )
        return found[0] if found else None

    def column(self, name: str) -> int:
        if (j := self.find(name)) is None:
            raise InvalidInputError(f"it has no column {name!r}; its columns are {self.names}.")
        return j

    def text(self, j: int) -> list[str]:
        return list(map(str.strip, map(itemgetter(j), self.rows)))

    def sample(self, j: int) -> list[str]:
        """Return some of a column's cells that are not missing."""
        cells = (row[j].strip() for row in self.rows[:: 1 + len(self.rows) // 500])
        return [cell for cell in cells if cell.lower() not in MISSING]

    def is_numeric(self, j: int) -> bool:
        cells = self.sample(j)
        return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells)

    def numbers(self, j: int) -> FloatArray:
        """Return a column as numbers, with NaN where one is missing."""
        cells = self.text(j)
        joined = "\n".join(cells)
        if "," in joined:
            first = next(i for i, cell in enumerate(cells) if "," in cell)
            grouped = all(_THOUSANDS.fullmatch(cell) for cell in cells if "," in cell)
            if re.search(r"\d\.|\.\d", joined) or (grouped and self._separator != ";"):
                raise InvalidInputError(
                    f"{self.where(first)} has {cells[first]!r} for {self.names[j]!r}, where the "
                    "comma could be a decimal mark or could group thousands; save numbers with "
                    "one kind of decimal mark and no grouping."
                )
        plain = joined.replace(",", ".").replace("−", "-").split("\n")
        if len(plain) == len(cells) and "_" not in joined:
            with suppress(ValueError):
                return np.fromiter(map(float, plain), float, len(cells))
        values = np.full(len(cells), np.nan)
        for i, cell in enumerate(cells):
            if cell.lower() not in MISSING:
                try:
                    values[i] = float(cell.replace(",", ".").replace("−", "-").replace("_", " "))
                except ValueError:
                    raise InvalidInputError(
                        f"{self.where(i)} has {brief(cell)} for {self.names[j]!r}; give a number, "
                        "or leave the cell empty."
                    ) from None
        return values


def _header(rows: list[Row], known: set[str]) -> int:
    """Return which of the first rows is the header, or −1 for a bare list."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    words = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    hits = [sum(key(word.removeprefix("#")) in known for word in row) for row in words]
    if width == 1:
        return next((i for i, n in enumerate(hits[:10]) if n), -1)
    candidates = [
        i
        for i, row in enumerate(words[:50])
        if len(row) > 1
        and (hits[i] or (len(rows[i]) == width and not row[0].startswith("#")))
        and (hits[i] > 1 or not any(NUMBER.fullmatch(word) for word in row))
    ]
    numeric = [
        i
        for i, row in enumerate(words)
        if len(rows[i]) == width and any(map(NUMBER.fullmatch, row))
    ]
    if candidates:
        best = max(candidates, key=lambda i: (hits[i], len(words[i])))
        # A row with no number in the midst of the data is a row with a missing value.
        if (
            hits[best]
            or not numeric
            or best < numeric[0]
            or (numeric[0] + 1 not in numeric and best < 10)
        ):
            return best
    raise InvalidInputError(
        f"no header was found above {brief(rows[numeric[0] if numeric else 0])}; add a first row "
        "that names the columns."
    )
