"""A file of any tabular kind as rows of text."""

from __future__ import annotations

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator

import pandas as pd

from gaugekit._checks import require_extra
from gaugekit._files import MAX_TEXT, PathLike, read_bytes, read_text, suffix
from gaugekit.errors import GaugekitError, InvalidInputError, TooLargeError

Row = tuple[str, ...]
_SEPARATORS = ["\t", ";", ",", "|", " ", ""]  # the last stands for runs of spaces
_MAX_CELLS = 2**27


def read_grid(path: PathLike, sheet: str | None) -> tuple[list[Row], str | None]:
    """Return the rows, and the separator if the file is text."""
    kind = suffix(path)
    if kind in (".xls", ".ods", ".pkl", ".pickle", ".zip"):
        raise InvalidInputError(f"{kind} files are not read; save it as .xlsx, .csv or .parquet.")
    if kind not in (".xlsx", ".parquet", ".pq"):
        lines = read_text(path).split("\n")
        separator = _separator(lines)
        return list(_split(lines, separator, strict=True)), separator
    require_extra("openpyxl" if kind == ".xlsx" else "pyarrow", "io")
    content = io.BytesIO(read_bytes(path))
    try:
        frame = _excel(content, sheet) if kind == ".xlsx" else _parquet(content)
    except GaugekitError:
        raise
    except Exception as error:  # each library has many errors of its own for a damaged file
        raise InvalidInputError(
            f"it is not a whole {kind} file ({error}); save it again."
        ) from error
    columns = [
        map(str, column.astype(object).where(column.notna(), "")) for _, column in frame.items()
    ]
    names = [] if kind == ".xlsx" else [tuple(map(str, frame.columns))]
    return [*names, *zip(*columns, strict=True)], None


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    if not separator:
        yield from (tuple(line.split()) for line in lines)
        return
    # A comment is blanked, since a stray quote in it would swallow the lines that follow.
    kept = ("" if line.startswith("# ") else line + "\n" for line in lines)
    reader = csv.reader(kept, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    try:
        yield from map(tuple, reader)
    except csv.Error as error:
        if strict:
            raise InvalidInputError(
                f"row {reader.line_num} is malformed ({error}); check its quotation marks."
            ) from None


def _separator(lines: list[str]) -> str:
    """Return the separator that cuts the most of the first lines into equally many cells."""
    sample = [line for line in lines[:400] if line.strip() and not line.startswith("#")][:200]
    scores = []
    for separator in _SEPARATORS:
        widths = Counter(len(row) for row in _split(sample, separator) if len(row) > 1)
        scores.append(max(widths.values(), default=0))
    if 2 * max(scores) <= len(sample):  # one column
        return "\t"
    # A title may have commas, and so may every number; then the earlier separator is the real one.
    slack = min(3, len(sample) // 3)
    best = next(i for i, score in enumerate(scores) if score >= max(scores) - slack * (i < 4))
    return _SEPARATORS[best]


def _excel(content: io.BytesIO, sheet: str | None) -> pd.DataFrame:
    if sum(entry.file_size for entry in zipfile.ZipFile(content).infolist()) > MAX_TEXT:
        raise TooLargeError(
            f"it unpacks to more than {MAX_TEXT:,} bytes, the limit; save it as CSV."
        )
    sheets = pd.read_excel(
        content, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    filled = [name for name, frame in sheets.items() if frame.size]
    tables = [name for name in filled if min(sheets[name].shape) > 1] or filled  # not mere notes
    if sheet is None and len(tables) == 1:
        return sheets[tables[0]]
    if sheet not in filled:
        raise InvalidInputError(f"its sheets with data are {filled}; choose one with sheet.")
    return sheets[sheet]


def _parquet(content: io.BytesIO) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    claimed = read_metadata(content)
    if claimed.num_rows * claimed.num_columns > _MAX_CELLS:
        raise TooLargeError(
            f"it has {claimed.num_rows:,} rows, and the limit is {_MAX_CELLS:,} cells."
        )
    frame = pd.read_parquet(content, dtype_backend="numpy_nullable")
    return frame.reset_index(drop=frame.index.name is None and frame.index.dtype.kind == "i")
