"""A file of any tabular kind as a `Table`. pyarrow splits the cells, once the header is found."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from reprlib import repr as brief
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from gaugekit._utils.checks import require_extra
from gaugekit._utils.files import MAX_TEXT, Content, PathLike, decoded, unpacked
from gaugekit._utils.threads import thread_count
from gaugekit._utils.types import IntArray
from gaugekit.errors import Argument, GaugekitError, InvalidInputError, TooLargeError
from gaugekit.io.cells import NUMBER, key
from gaugekit.io.foreign import refuse_foreign
from gaugekit.io.header import Row, filled_width, find_header, heads_list, is_comment, usual_width
from gaugekit.io.table import Table

_SPACES = "runs of spaces"
_SEPARATORS = ["\t", ";", ",", "|", " ", _SPACES]  # the first of two that split as well is taken
_NONE = "\x1f"  # the separator of a single column
_HEAD = 400  # lines in which the header is looked for
_ENOUGH = 80  # of those, if they are neither blank nor comments
_MAX_CELLS = 2**27


class _Split(NamedTuple):
    """How a text file is laid out."""

    separator: str
    names: Row
    lines: int
    """Those before the data."""


def read_table(path: PathLike, known: Collection[str], sheet: str | None = None) -> Table:
    """Return the rows under a file's header."""
    return table_of(*unpacked(path), known, sheet)


def table_of(kind: str, content: Content, known: Collection[str], sheet: str | None) -> Table:
    """Do the work of `read_table`, given the file's extension and content."""
    refuse_foreign(content)
    known = set(map(key, known))
    if kind in (".xls", ".ods", ".pkl", ".pickle", ".npz"):
        raise InvalidInputError(
            f"a {kind} file is not read as a table; use .xlsx, .csv or .parquet."
        )
    if kind not in (".xlsx", ".parquet", ".pq"):
        return _text(content, known)
    try:
        return _excel(content, known, sheet) if kind == ".xlsx" else _parquet(content)
    except (GaugekitError, ImportError, MemoryError):
        raise
    except Exception as error:  # each library has many errors of its own for a damaged file
        raise InvalidInputError(
            f"it is not a whole {kind} file ({error}); save it again."
        ) from error


def _text(content: Content, known: Collection[str]) -> Table:
    data = np.frombuffer(content, np.int8)
    if data.size and data.min() <= 0:  # else it is ASCII, and decoding would only copy it
        content = decoded(content).encode()
    head = [line[0] for line in islice(re.finditer(rb"[^\r\n]*(\r\n?|\n|$)", content), _HEAD)]
    separator, names, skipped = _layout([line.decode() for line in head], known)
    start, width = sum(map(len, head[:skipped])), len(names)
    marks = {mark for mark in " \t\"'\xa0" if content.find(mark.encode()[-1:], start) >= 0}
    body: bytes | memoryview = memoryview(content)[start:]
    if separator == _SPACES:
        separator = "\t"
        body = re.sub(rb"[ \t]+", b"\t", re.sub(rb"(?m)^[ \t]+|[ \t]+(?=\r?$)", b"", body))
    if '"' in marks or not body:
        # An open quotation swallows the rest of a file. It shows by swallowing one more, blank row.
        body = b"".join([body, f"\n{separator * (width - 1)}\n".encode()])
    read, uneven = _cells(body, separator, names, '"' in marks, skipped)
    lines = np.arange(skipped + 1, skipped + 1 + read.num_rows + len(uneven))
    if uneven:
        lines = np.delete(lines, [n - 1 for n in uneven])
    if padded := {n: [*cells, *[""] * width][:width] for n, cells in uneven.items() if cells}:
        more = pa.table(list(map(list, zip(*padded.values(), strict=True))), read.column_names)
        lines = np.r_[lines, [skipped + n for n in padded]]
        read, lines = pa.concat_tables([read, more]).take(lines.argsort()), np.sort(lines)
    for column in read.columns if '"' in marks else []:
        _refuse_swallowed(column, lines, separator, width)
    return Table(names, read.columns, lines, separator, trimmed=marks <= {separator})


def _cells(
    body: bytes | memoryview, separator: str, names: Row, quotes: bool, skipped: int
) -> tuple[Any, dict[int, Row | None]]:
    """Return the rows of full width as text, and the others by their numbers from 1.

    Those are None if they are blank or comments. They may differ only in their empty cells.
    """
    uneven: dict[int, Row | None] = {}
    numbered = list(map(str, range(len(names))))

    def note(row: Any) -> str:
        [cells] = csv.reader([row.text], delimiter=separator)
        is_data = filled_width(cells) and not is_comment(cells)
        uneven[row.number] = cells if is_data else None
        fits = filled_width(names) <= len(cells) and filled_width(cells) <= len(names)
        return "skip" if fits or not is_data else "error"

    def read(threads: bool) -> Any:
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            arrow_csv.ReadOptions(
                use_threads=threads, block_size=2**20 if threads else 2**24, column_names=numbered
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if threads else note,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(numbered, pa.string())
            ),
        )

    if len(body) > 2**20 and thread_count() > 1:
        with suppress(pa.ArrowInvalid):  # threads cannot number an uneven row
            return read(threads=True), {}
    try:
        return read(threads=False), uneven
    except pa.ArrowInvalid as error:
        number, cells = max(uneven.items(), default=(0, None))
        if cells is None:
            raise InvalidInputError(
                f"it is malformed ({error}); check its quotation marks."
            ) from None
        raise InvalidInputError(
            f"row {skipped + number} has {len(cells)} cells and the header has {len(names)}: "
            f"{brief(tuple(cells))}. Correct it or its quotation marks; is the file cut short?"
        ) from None


def _refuse_swallowed(column: Any, lines: IntArray, separator: str, width: int) -> None:
    """Refuse a quoted cell whose line breaks each come with a row's worth of separators."""
    for i in np.flatnonzero(pc.match_substring(column, "\n").to_numpy()).tolist():
        cell = column[i].as_py()
        if i == len(column) - 1 or cell.count(separator) >= cell.count("\n") * (width - 1):
            raise InvalidInputError(
                f"row {lines[i]} is malformed: a quotation mark there takes in the rows after it; "
                "close or remove it."
            )


def _rows(head: list[str], separator: str) -> dict[int, Row]:
    """Return the rows that are not blank, each by the number of its last line."""
    rows: dict[int, Row] = {}
    # A quotation mark in a comment would swallow the lines that follow.
    lines = (line.replace('"', "") if line.startswith("# ") else line for line in head)
    if separator == _SPACES:
        rows = {n: [cell.strip('"') for cell in line.split()] for n, line in enumerate(lines, 1)}
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        with suppress(csv.Error):  # what is malformed is worded when the whole is read
            for row in reader:
                rows[reader.line_num] = row
    return {n: row for n, row in rows.items() if filled_width(row)}


def _layout(head: list[str], known: Collection[str]) -> _Split:
    """Return the split that has a header, and the fewest rows of another width under it."""
    single = {
        n: row
        for n, row in _rows(head, _NONE).items()
        if not is_comment(row) or key(row[0][1:]) in known
    }
    _require_rows(single.values())
    head = head[: [n for n, row in single.items() if not is_comment(row)][:_ENOUGH][-1]]
    splits, headless, marks = [], None, set("".join(head))
    for separator in [
        s for s in _SEPARATORS if s in marks or (s == _SPACES and marks & {" ", "\t"})
    ]:
        rows = _rows(head, separator)
        cells = list(rows.values())
        if all(map(is_comment, cells)) or usual_width(cells) < 2:
            continue
        if (top := find_header(cells, known)) is None:
            numeric = (
                row for row in cells if any(NUMBER.fullmatch(cell.strip()) for cell in row[1:])
            )
            headless = headless or next(numeric, None)
            continue
        names = [*cells[top], *[""] * (usual_width(cells) - len(cells[top]))]
        misfits = sum(not _fits(row, cells[top]) for row in cells[top + 1 :])
        header = cells[top] if misfits else names
        splits.append((misfits, _Split(separator, header, list(rows)[top])))
        if not misfits:
            break
    if splits:
        return min(splits, key=lambda split: split[0])[1]
    if headless:
        raise _no_header(headless)
    return _Split(_NONE, *_single_column(single, known))


def _fits(row: Row, header: Row) -> bool:
    """Return whether a row has the header's width, but for empty cells at the end of either."""
    within, whole = filled_width(row) <= len(header), len(row) >= filled_width(header)
    return is_comment(row) or (within and whole)


def _require_rows(rows: Iterable[Row]) -> None:
    if all(map(is_comment, rows)):
        raise InvalidInputError("it is empty; give a table with a header and some rows.")


def _single_column(rows: dict[int, Row], known: Collection[str]) -> tuple[Row, int]:
    """Return a list's name, and the number of the line that it is on, or 0."""
    top = heads_list([row[0] for row in rows.values()], known)
    return (["sequence"], 0) if top is None else (list(rows.values())[top], list(rows)[top])


def _no_header(row: Row) -> InvalidInputError:
    return InvalidInputError(
        f"no header was found above {brief(tuple(row))}; add a first row that names the columns."
    )


def _excel(content: Content, known: Collection[str], sheet: str | None) -> Table:
    require_extra("openpyxl", "io")
    if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_TEXT:
        raise TooLargeError(
            f"it unpacks to more than {MAX_TEXT:,} bytes, the limit; save it as CSV."
        )
    sheets = pd.read_excel(
        io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    filled = [name for name, frame in sheets.items() if frame.size]
    tables = [name for name in filled if min(sheets[name].shape) > 1] or filled  # not mere notes
    if sheet is None and len(tables) == 1:
        [sheet] = tables
    if sheet not in filled:
        raise InvalidInputError(
            f"its sheets with data are {filled}; choose one with ", Argument("sheet"), "."
        )
    frame = sheets[sheet]
    cells = frame.where(frame.notna(), "").map(str).to_numpy(object)
    rows: dict[int, Row] = {
        n: row for n, row in enumerate(cells[:_HEAD].tolist(), 1) if filled_width(row)
    }
    head = list(rows.values())
    _require_rows(head)
    if len(head[0]) == 1:
        names, skipped = _single_column(rows, known)
    elif (top := find_header(head, known)) is None:
        raise _no_header(head[0])
    else:
        names, skipped = head[top], list(rows)[top]
    columns = [pa.array(column, pa.string()) for column in cells[skipped:].T]
    return Table(names, columns, np.arange(skipped, len(cells)) + 1)


def _parquet(content: Content) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(content))
    if file.metadata.num_rows * file.metadata.num_columns > _MAX_CELLS:
        raise TooLargeError(
            f"it has {file.metadata.num_rows:,} rows, and the limit is {_MAX_CELLS:,} cells."
        )
    read = file.read()
    read = read.select(
        [j for j, field in enumerate(read.schema) if not pa.types.is_nested(field.type)]
    )
    names = ["" if name.startswith("__index_level") else name for name in read.column_names]
    return Table(names, read.columns, np.arange(read.num_rows) + 2)
