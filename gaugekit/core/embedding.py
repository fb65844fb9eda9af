"""What every embedding has, and how an object is asked whether it meets a protocol."""

from __future__ import annotations

from reprlib import repr as brief
from typing import Protocol, TypeGuard, TypeVar, runtime_checkable

from gaugekit._utils.types import Rows, Sequences
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.sequences.space import SequenceSpace

Offered = TypeVar("Offered")
_MEMBERS: dict[type, list[tuple[str, bool]]] = {}  # each protocol's, and whether it is a method


@runtime_checkable
class Embedding(Protocol):
    """A map from sequences to M features."""

    @property
    def space(self) -> SequenceSpace:
        """The sequences that it embeds."""
        ...

    @property
    def n_features(self) -> int:
        """M, the number of features."""
        ...

    def design(self, sequences: Sequences, /) -> Rows:
        """Return a `csr_array` with a row per sequence: strings, or an (n, L) integer array.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.

        Returns
        -------
        csr_array
            n × M.
        """
        ...


def offers(thing: object, protocol: type[Offered]) -> TypeGuard[Offered]:
    """Return whether an object meets a protocol.

    Unlike `isinstance`, it is quick, runs no property, and takes no mere data for a method.
    """
    for name, is_method in _MEMBERS.get(protocol) or _members(protocol):
        if is_method:
            if not callable(getattr(thing, name, None)):
                return False
        elif not (hasattr(type(thing), name) or hasattr(thing, name)):
            return False
    return not isinstance(thing, type)


def _members(protocol: type) -> list[tuple[str, bool]]:
    own = [(name, callable(member)) for name, member in vars(protocol).items() if name[0] != "_"]
    return _MEMBERS.setdefault(protocol, own)


def require_embedding(embedding: Embedding) -> Embedding:
    """Refuse what is not an embedding, such as its name, its factory or a bare matrix."""
    if not offers(embedding, Embedding):
        raise InvalidInputError(
            Argument("embedding"),
            f" is {brief(embedding)}; give an embedding, such as pairwise(space), or "
            "MatrixEmbedding(X) for a bare matrix.",
        )
    return embedding
