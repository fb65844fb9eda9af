"""What the text of a table's cell means."""

from __future__ import annotations

import re

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a", "-", "nd", "<na>", "."})
NUMBER = re.compile(r"[+\-−]?(\d[\d.,]*|[.,]\d+)([eE][+\-]?\d+)?")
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
