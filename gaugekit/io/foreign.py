"""Files that are not read, told by their content so that each is refused as what it is."""

from __future__ import annotations

import re

from gaugekit._utils.files import Content
from gaugekit.errors import InvalidInputError

_TABLE = "save the table as .csv, .xlsx or .parquet"
_FORMATS = [
    (
        rb"version https://git-lfs",
        "a Git LFS pointer, and not the file that it stands for",
        "fetch that with `git lfs pull`",
    ),
    (rb"\s*(\{\s*[\"}]|\[\s*[\[{\"])", "JSON", _TABLE),
    (
        rb"(?i)\s*<(!doctype|html|\?xml)",
        "a web page or XML",
        f"download the file itself, or {_TABLE}",
    ),
    (rb"ARMA_", "an Armadillo matrix, as bmDCA writes by default", "convert it with `arma2ascii`"),
    (
        rb"(#>META>|([-+\d.eE]+\s+){2,}?# 0 1\s)",
        "CCMpred's raw output",
        "load its fields and couplings yourself, and give them to gaugekit.io.from_potts",
    ),
    (rb"\x89HDF", "an HDF5 file", _TABLE),
    (rb"%PDF", "a PDF", _TABLE),
    (rb"\xd0\xcf\x11\xe0", "an old Excel workbook", _TABLE),
    (rb"\x80[\x02-\x05][^\0]", "a Python pickle, which could run code", _TABLE),
]


def refuse_foreign(content: Content) -> None:
    start = 3 * (content[:3] == b"\xef\xbb\xbf")
    for signature, what, remedy in _FORMATS:
        if re.compile(signature).match(content, start, 2**21):
            raise InvalidInputError(f"it is {what}; {remedy}.")
