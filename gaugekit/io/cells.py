"""What the text of a table's cell means."""

from __future__ import annotations

import re

from gaugekit._utils.types import Position

MISSING = frozenset(
    {"", "na", "n/a", "nan", "null", "none", "-", "nd", "n.d.", "n.a.", "<na>", "."}
    | {f"#{error}" for error in ("n/a", "div/0!", "value!", "num!", "ref!", "name?")}
)
TOTALS = ("total", "sum")  # the label of a row that adds up the others
NUMBER = re.compile(r"[+\-−]?(\d[\d.,]*|[.,]\d+)([eE][+\-]?\d+)?")
_WHOLE = re.compile(r"(0|-?[1-9]\d{0,17})([.,]0+)?")
_FORMULA = re.compile(r"'*[=+\-@\t\r].", re.DOTALL)


def key(name: str) -> str:
    """Return a column's name as it is compared: in lower case, with _ between its words."""
    return re.sub(r"[\s\-]+", "_", name.strip().lower())


def is_formula(text: str) -> bool:
    """Return whether a spreadsheet would run `text`, or would once its leading ' were taken off."""
    return bool(_FORMULA.match(text)) and not NUMBER.fullmatch(text)


def guarded(text: str) -> str:
    """Return `text` such that a spreadsheet shows it and does not run it."""
    return f"'{text}" if is_formula(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and is_formula(text) else text


def position(text: str) -> Position:
    """Return a site's label. pandas writes a column of integers with gaps as 39.0."""
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    text = unguarded(text)
    return text.removeprefix("'") if _WHOLE.fullmatch(text.lstrip("'")) else text


def position_cell(label: Position) -> Position:
    """Return a site's label such that text which looks like a number is read back as text."""
    return f"'{label}" if isinstance(label, str) and _WHOLE.fullmatch(label.lstrip("'")) else label
