"""Which of a file's first rows names the columns: the one that is least like the rows below it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from gaugekit.io.cells import MISSING, NUMBER, key
from gaugekit.io.notation import is_letters, is_mutations

Row = Sequence[str]


@lru_cache(4096)
def _kind(cell: str) -> str | int | None:
    """Return what a cell holds; for letters, how many. It is None for a missing one."""
    cell = cell.strip().strip("'\"")
    if cell.lower() in MISSING:
        return None
    if NUMBER.fullmatch(cell):
        return "number"
    return "mutations" if is_mutations(cell) else len(cell) if is_letters(cell) else "text"


def filled_width(row: Row) -> int:
    """Return the number of cells up to the last that is not blank."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row) for row in reversed(rows) if not is_comment(row)).most_common(1)[0][0]


def is_comment(row: Row) -> bool:
    return row[0].startswith("#") and row[0].lower() not in MISSING


def _column_kinds(body: list[Row], width: int) -> list[str | int | None]:
    """Return each column's kind, or None where its cells have none in common."""
    kinds: list[str | int | None] = []
    for j in range(width):
        own = Counter(kind for row in body if (kind := _kind(row[j])) is not None)
        usual = (kind for kind, n in own.items() if 2 * n > own.total() and kind != "text")
        kinds.append(next(usual, None))
    return kinds


def find_header(rows: list[Row], known: Collection[str]) -> int | None:
    """Return which of some rows, none of them blank, is the header. `known` names break ties."""
    width = usual_width(rows)
    whole = [row for row in rows if len(row) == width and not is_comment(row)]
    body = whole[len(whole) // 2 :][-20:]
    kinds, used = _column_kinds(body, width), max(map(filled_width, body))
    labelled = all(row[0].strip() for row in body)
    ranks, run = {}, 0
    for i, row in enumerate(rows):
        cells = [(cell, _kind(cell), kind) for cell, kind in zip(row, kinds, strict=False)]
        odd = [cell for cell, own, kind in cells if None not in (own, kind) and own != kind]
        alike = [kind for _, own, kind in cells if own is not None and own == kind]
        run = run + 1 if alike and not odd and len(row) == width else 0
        if run == 3:  # the data have begun
            break
        names = sum(key(cell.removeprefix("#")) in known and not cell.isupper() for cell in row)
        corner = labelled and not row[0].strip()  # as above the row labels of a matrix
        # A row with numbers where they belong is data, unless a word in it says otherwise.
        worded = corner or any(key(cell) in known or not cell.isupper() for cell in odd)
        named = (odd or corner or names or not any(kinds)) and (worded or "number" not in alike)
        if named and filled_width(row) > 1 and row not in rows[:i]:
            fits = used <= len(row) and filled_width(row) <= width
            filled, later = sum(bool(cell.strip()) for cell in row), i if any(kinds) else -i
            ranks[i] = fits, len(odd) + corner, names, filled, not is_comment(row), later
    return max(ranks, key=ranks.__getitem__, default=None)


def heads_list(cells: list[str], known: Collection[str]) -> int | None:
    """Return which of the first cells of a single column is its name, if any is."""
    [kind] = _column_kinds([[cell] for cell in cells[len(cells) // 2 :]], 1)
    upper = cells[-1].isupper()
    for i, cell in enumerate(cells[:10]):
        alike = _kind(cell) == kind and cell.isupper() == upper
        alike &= len(cells) > 1 or upper  # a lone cell is only like itself
        if key(cell.removeprefix("#")) in known and not alike:
            return i
        if alike:
            break
    first = cells[0].strip()
    is_word = not first.isupper() and not any(c.isdigit() for c in first)
    return 0 if is_word and len(cells) > 1 and _kind(first) not in (kind, None) else None
