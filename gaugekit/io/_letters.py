"""A kernel on sequences that are held as rows of bytes."""

from gaugekit._jit import kernel
from gaugekit._types import BoolArray, Letters


@kernel
def mark_letters(letters: Letters, seen: BoolArray) -> None:
    """Set seen[site, letter] for every letter."""
    for i in range(len(letters)):
        for site in range(letters.shape[1]):
            seen[site, letters[i, site]] = True
