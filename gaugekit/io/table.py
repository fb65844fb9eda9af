"""The rows under a header. Cells stay as they were written until they are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import lru_cache
from reprlib import repr as brief
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gaugekit._utils.threads import run_split
from gaugekit._utils.types import BoolArray, FloatArray, Indices, IntArray
from gaugekit.errors import InvalidInputError
from gaugekit.io.cells import MISSING, NUMBER, TOTALS, key

Cells: TypeAlias = Any  # a pyarrow array of strings
_SAMPLE = 200
_SPELLINGS = sorted(
    {form for word in MISSING for form in (word, word.upper(), word.title())} | {"NaN"}
)


def mask(flags: Any) -> BoolArray:
    """Return pyarrow's booleans as NumPy's."""
    return np.array(flags, bool)


def among(cells: Cells, words: Sequence[str]) -> BoolArray:
    return mask(pc.is_in(cells, pa.array(words, cells.type)))


def numbered(cells: Cells) -> tuple[Indices, list[str]]:
    """Return each cell's place among the distinct ones, and those, in order of appearance.

    It is quick where few are distinct, since only those are trimmed and made into strings.
    """
    parts: dict[int, Any] = {}

    def encode(first: int, last: int) -> None:
        parts[first] = _whole(pc.dictionary_encode(cells[first:last], "encode"))

    run_split(encode, len(cells), 2 * len(cells))
    whole = pa.chunked_array([parts[first] for first in sorted(parts)]).combine_chunks()
    texts = pc.dictionary_encode(_trimmed(whole.dictionary))
    places = (
        whole.indices if len(texts.dictionary) == len(texts) else texts.indices.take(whole.indices)
    )
    return places.to_numpy(), texts.dictionary.to_pylist()


class Table:
    """Named columns, less the rows that are blank, comments, the header again or the total."""

    names: list[str]

    def __init__(
        self,
        names: Sequence[str],
        columns: list[Any],
        lines: IntArray,
        separator: str = "",
        trimmed: bool = False,
    ) -> None:
        """`lines` numbers the rows. `trimmed` says that no cell has a space or a quote."""
        self.names = [name.strip() for name in names]
        self.names[0] = self.names[0].removeprefix("#").strip()
        self._separator, self._clean = separator, trimmed
        self._set(columns, lines)
        if len(lines):
            self._keep(~self._without_data([name.strip() for name in names]))
        if len(self) and self._ends_in_total():
            self._keep(np.arange(len(self)) < len(self) - 1)
        if not len(self):
            raise InvalidInputError(f"it has no rows under its header {brief(self.names)}.")

    def _without_data(self, header: list[str]) -> BoolArray:
        first = self._columns[0] if self._clean else self.text(0)
        found = np.zeros(len(self), bool) if self._clean else mask(pc.starts_with(first, "# "))
        lengths = pc.binary_length(first).to_numpy()
        blank = [""] * len(header)
        for words in [blank, header] if len(header) > 1 else [blank]:
            found[self._rows_of(words, np.flatnonzero(lengths == len(words[0].encode())))] = True
        return found

    def _rows_of(self, words: list[str], rows: IntArray) -> IntArray:
        """Return those of `rows` whose cells are `words`."""
        for column, word in zip(self._columns, words, strict=True):
            if len(rows):
                rows = rows[mask(pc.equal(_trimmed(_some(column, rows)), word))]
        return rows

    def _ends_in_total(self) -> bool:
        """Return whether the last row has that label, and no other has it as its condition."""
        for j, column in enumerate(self._columns):
            label = str(column[-1].as_py()).strip()
            if label.lower().removesuffix(":") in TOTALS:
                return bool(among(self.text(j), [label]).sum() == 1)
        return False

    def _set(self, columns: list[Any], lines: IntArray) -> None:
        self._columns, self._lines = columns, lines
        self._texts: dict[int, Cells] = {}
        self._samples: dict[int, list[str]] = {}

    def _keep(self, rows: BoolArray) -> None:
        n, texts = int(rows.sum()), self._texts
        if rows[:n].all():  # as when only the last are blank; this copies nothing
            self._set([column[:n] for column in self._columns], self._lines[:n])
            self._texts = {j: cells[:n] for j, cells in texts.items()}
        else:
            self._set([pc.filter(column, rows) for column in self._columns], self._lines[rows])

    def __len__(self) -> int:
        return len(self._lines)

    def only(self, rows: BoolArray) -> Table:
        part = copy(self)
        part._keep(rows)
        return part

    def where(self, i: int | np.integer) -> str:
        """Return the place in the file of the i-th row of data."""
        return f"row {self._lines[i]}"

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

    def text(self, j: int) -> Cells:
        """Return a column without the spaces and double quotes around its cells."""
        if j not in self._texts:
            self._texts[j] = (_whole if self._clean else _trimmed)(self._columns[j])
        return self._texts[j]

    def unquoted(self, j: int) -> Cells:
        """Return `text` without the single quotes that keep a genotype's zeros in a spreadsheet."""
        return self.text(j) if self._clean else pc.utf8_trim(self.text(j), "'")

    def levels(self, j: int) -> tuple[Indices, list[str]]:
        """Return `numbered` of a column."""
        return numbered(self._columns[j])

    def some_rows(self, n: int) -> IntArray:
        """Return up to `n` rows at random, in their order."""
        return _at_random(len(self), min(len(self), n))

    def take(self, rows: IntArray) -> Table:
        part = copy(self)
        part._set([_some(column, rows) for column in self._columns], self._lines[rows])
        return part

    def sample(self, j: int) -> list[str]:
        """Return some of a column's cells that are not missing, without any quotes."""
        if j not in self._samples:
            cells = _trimmed(_some(self._columns[j], self.some_rows(_SAMPLE))).to_pylist()
            self._samples[j] = [cell.strip("'") for cell in cells if cell.lower() not in MISSING]
        return self._samples[j]

    def is_numeric(self, j: int) -> bool:
        cells = self.sample(j)
        return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells)

    def is_filled(self, j: int) -> bool:
        """Return whether most of a column's cells are there."""
        return 2 * len(self.sample(j)) > min(len(self), _SAMPLE)

    def numbers(self, j: int) -> FloatArray:
        """Return a column as numbers, with NaN where one is missing."""
        column = self._columns[j]
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            _floats(column[:_SAMPLE])  # a cast that fails costs more than one that does not
            return _floats(column)
        cells = self.text(j)
        cells = pc.if_else(among(cells, _SPELLINGS), None, cells)
        with suppress(pa.ArrowInvalid):
            _floats(cells[:_SAMPLE])
            return _floats(cells)
        self._refuse_ambiguous(j)
        plain = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
        plain = pc.if_else(among(pc.utf8_lower(plain), _SPELLINGS), None, pc.utf8_ltrim(plain, "+"))
        valid = pc.match_substring_regex(
            plain, r"(?i)^-?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
        )
        if (i := pc.index(valid, False).as_py()) >= 0:
            raise InvalidInputError(
                f"{self.where(i)} has {brief(cells[i].as_py())} for {self.names[j]!r}; give a "
                "number, or leave the cell empty."
            )
        return _floats(plain)

    def _refuse_ambiguous(self, j: int) -> None:
        cells = self.text(j)
        commas = mask(pc.match_substring_regex(cells, r"^[^A-Za-z]*\d*,\d"))
        if not commas.any():
            return
        grouped = mask(pc.match_substring_regex(cells, r"^[+-]?[1-9]\d{0,2},\d{3}$"))[commas].all()
        points = mask(pc.match_substring_regex(cells, r"\d\.|\.\d")).any()
        if points or (grouped and self._separator != ";"):
            first = int(commas.argmax())
            raise InvalidInputError(
                f"{self.where(first)} has {cells[first].as_py()!r} for {self.names[j]!r}, where "
                "the comma could be a decimal mark or could group thousands; save numbers with "
                "one kind of decimal mark and no grouping."
            )

    def to_frame_column(self, j: int) -> Any:
        """Return a column for pandas: as numbers if that loses nothing, and else as its text."""
        cells = self.text(j)
        if not mask(pc.match_substring_regex(cells, r"^[+-]?0\d|^\d{16}")).any():
            for kind in (pa.int64(), pa.float64()):
                with suppress(pa.ArrowInvalid):
                    numbers = pc.if_else(pc.equal(cells, ""), None, cells).cast(kind)
                    return numbers.to_pandas(integer_object_nulls=True)
        return cells.to_pylist()


@lru_cache(4)
def _at_random(among: int, n: int) -> IntArray:
    return np.sort(np.random.default_rng(0).choice(among, n, False))


def _whole(column: Any) -> Any:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _some(column: Any, rows: IntArray) -> Any:
    """Take ascending `rows`. pyarrow's own way would first join all the chunks."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    starts = np.cumsum([0, *map(len, chunks)])
    parts = zip(chunks, np.split(rows, np.searchsorted(rows, starts[1:-1])), starts, strict=False)
    return pa.chunked_array(
        [c.take(own - start) for c, own, start in parts if len(own)], column.type
    )


def _trimmed(column: Any) -> Cells:
    cells = _whole(column).cast(pa.string())
    return pc.utf8_trim(cells.fill_null("") if cells.null_count else cells, ' \t\r\n\xa0"')


def _floats(cells: Any) -> FloatArray:
    values = np.empty(len(cells))

    def convert(first: int, last: int) -> None:
        values[first:last] = cells[first:last].cast(pa.float64())

    run_split(convert, len(cells), 8 * len(cells))
    return values
