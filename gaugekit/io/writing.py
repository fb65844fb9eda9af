"""Tables on their way out."""

from __future__ import annotations

import gzip
import io
from typing import BinaryIO, Final

import pandas as pd

from gaugekit._utils.checks import require_extra
from gaugekit._utils.files import PathLike, replacing, suffix
from gaugekit._utils.types import Value
from gaugekit.analysis.subject import model_of
from gaugekit.errors import Argument, InvalidInputError, TooLargeError
from gaugekit.fitting.result import Fit
from gaugekit.io.cells import guarded, is_formula
from gaugekit.io.features import whole_frame
from gaugekit.models.model import Model

KINDS: Final = (".csv", ".tsv", ".xlsx", ".parquet")
_MAX_SHEET = 2**20 - 1  # rows


def write_table(table: Model[Value] | Fit[Value] | pd.DataFrame, path: PathLike) -> None:
    """Write a model's, a fit's or any table, as CSV, TSV, xlsx or Parquet by `path`'s extension.

    A further ``.gz`` compresses it. Text that a spreadsheet would run gets a leading ``'``, which
    `read_model` takes off. The file appears whole or not at all.

    Parameters
    ----------
    table
        A `Model`, a `Fit` or a DataFrame.
    path
        The file.
    """
    kind = suffix(path)
    if kind not in KINDS:
        raise InvalidInputError(
            Argument("path"), f" is {str(path)!r}; end it in one of {', '.join(KINDS)}."
        )
    if isinstance(table, pd.DataFrame):
        frame = table
    else:
        frame = whole_frame(table.to_frame(), model_of(table).embedding)
    with replacing(path) as file:
        if str(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                write_frame(frame, packed, kind)  # type: ignore[arg-type]
        else:
            write_frame(frame, file, kind)


def write_frame(frame: pd.DataFrame, file: BinaryIO, kind: str) -> None:
    frame = frame.rename(columns=lambda name: guarded(str(name)))
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            texts = [str(text) for text in column.dropna().unique()]
            if any(map(is_formula, texts)) or kind == ".parquet":
                frame[name] = column.map(lambda text: guarded(str(text)), na_action="ignore")
    if kind in (".csv", ".tsv"):
        frame.to_csv(file, sep="," if kind == ".csv" else "\t", index=False, lineterminator="\n")
        return
    require_extra("openpyxl" if kind == ".xlsx" else "pyarrow", "io")
    content = io.BytesIO()  # these writers seek, which a gzip stream cannot
    if kind == ".parquet":
        frame.to_parquet(content, index=False)
    elif len(frame) > _MAX_SHEET:
        raise TooLargeError(
            f"The table has {len(frame):,} rows and a sheet holds {_MAX_SHEET:,}; use .csv."
        )
    else:
        frame.to_excel(content, index=False, engine="openpyxl")
    file.write(content.getbuffer())
