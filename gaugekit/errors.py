"""The errors that gaugekit raises on purpose."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from os import PathLike
from typing import NamedTuple, Self, TypeAlias


class Argument(NamedTuple):
    """An argument that an error names. A caller may know it by another name, such as a flag."""

    name: str
    item: int | None = None
    """Which of its items is meant, if only one is."""

    def __str__(self) -> str:
        return self.name if self.item is None else f"{self.name}[{self.item}]"


Parts: TypeAlias = Sequence[str | Argument]  # of a message


class GaugekitError(Exception):
    """The base of every gaugekit error.

    Parameters
    ----------
    *parts
        The message in pieces: text, and each `Argument` that it names.
    """

    parts: tuple[object, ...]
    path: str | PathLike[str] | None = None
    """The file that it is about, if any."""

    def __init__(self, *parts: object) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts

    @property
    def arguments(self) -> list[Argument]:
        """The arguments that the message names, in its order."""
        return [part for part in self.parts if isinstance(part, Argument)]

    def reworded(self, word: Callable[[Argument], Argument | str]) -> Self:
        """Return the same error with other words for its arguments.

        Parameters
        ----------
        word
            Gives the text or the argument that takes each one's place.

        Returns
        -------
        GaugekitError
            A copy. The rest of the message, which may quote a user's text, is unchanged.
        """
        error = copy(self)
        parts = (word(part) if isinstance(part, Argument) else part for part in self.parts)
        GaugekitError.__init__(error, *parts)
        return error

    def __str__(self) -> str:
        return super().__str__() if self.path is None else f"{self.path}: {super().__str__()}"


class InvalidInputError(GaugekitError, ValueError):
    """An argument has a value that cannot be used."""


class NotAGaugeError(InvalidInputError):
    """A subspace is not a complement of the freedom space."""


class NotHierarchicalError(InvalidInputError):
    """A family of orbits or a zero set is not closed."""


class IncompatibleEmbeddingError(InvalidInputError):
    """A gauge or an operation does not suit the embedding."""


class TooLargeError(InvalidInputError):
    """A job is past a size limit. It was refused before allocating."""


class PluginError(GaugekitError):
    """A plugin cannot be found or loaded."""


class ConvergenceError(GaugekitError, RuntimeError):
    """A solver did not reach its tolerance, and so has no result."""
