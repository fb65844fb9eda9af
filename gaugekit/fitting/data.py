"""What a fit is given, checked and held in the form that it works on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._checks import checked_values, real_array, require_finite, row_weights
from gaugekit._types import FloatArray, Indices, Sequences
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.openness import Openness
from gaugekit.fitting.problem import MAX_HEAVY
from gaugekit.fitting.rows import MeasuredRows, measured_rows
from gaugekit.protocols import Embedding


@dataclass(frozen=True, eq=False)
class Data:
    """The measurements, followed by a row for each sequence that is held at a value."""

    codes: Indices
    rows: MeasuredRows
    Y: FloatArray
    """A row per phenotype."""
    shape: tuple[int, ...]
    """That of one sequence's values: () or (k,)."""
    noises: list[Noise]
    """One per phenotype. They differ at most in their errors."""
    openness: Openness

    @property
    def noise(self) -> Noise:
        return self.noises[0]


def checked_data(
    embedding: Embedding,
    sequences: Sequences,
    y: ArrayLike,
    weights: ArrayLike | None,
    errors: ArrayLike | None,
    hold: Mapping[str, ArrayLike] | None,
) -> Data:
    """Return the arguments of `fit` as data that share no memory with them."""
    space = embedding.space
    codes = space.encode(sequences)
    if not len(codes):
        raise InvalidInputError("sequences is empty; give at least one measured sequence.")
    codes = codes.astype(np.uint8 if space.sizes.max() <= 256 else np.int32)
    n, values = len(codes), checked_values(y, len(codes))
    relative, shape = row_weights(weights, n), values.shape[1:]
    known = None if errors is None else _errors(errors, values.shape)
    if hold is not None:
        held_codes, held_values = _held(embedding, hold, shape)
        codes = np.vstack([codes, held_codes.astype(codes.dtype)])
        values = np.concatenate([values, held_values])
    Y = np.array(values.reshape(len(codes), -1).T, np.float64, order="C")
    after = (0, len(codes) - n)
    relative, held = np.pad(relative, after), np.arange(len(codes)) >= n
    noises = [Noise(None, relative, held)] * len(Y)
    if known is not None:
        noises = [Noise(np.pad(own, after, constant_values=1), relative, held) for own in known]
    rows = measured_rows(embedding, codes)
    return Data(codes, rows, Y, shape, noises, Openness(rows, (relative > 0) | held))


def _errors(errors: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    """Return a row of errors per phenotype."""
    array = real_array(errors, "errors").astype(np.float64)
    if array.shape not in ((), shape[:1], shape):
        raise InvalidInputError(
            f"errors has shape {array.shape}, and y has {shape}; give one standard error, one for "
            "each sequence, or one for each value."
        )
    require_finite(array, "errors")
    if array.min() < 1e-100:
        where = f"[{', '.join(map(str, np.unravel_index(array.argmin(), array.shape)))}]"
        raise InvalidInputError(
            f"errors{where if array.ndim else ''} is {array.min()}; give a positive standard "
            "error. For a value that is exact, use hold."
        )
    return np.broadcast_to(array.T, shape[::-1]).reshape(-1, shape[0])


def _held(
    embedding: Embedding, hold: Mapping[str, ArrayLike], shape: tuple[int, ...]
) -> tuple[Indices, FloatArray]:
    if not isinstance(hold, Mapping) or len(hold) > MAX_HEAVY:
        raise InvalidInputError(
            f"hold is {brief(hold)}; give {{sequence: value}}, for up to {MAX_HEAVY} sequences."
        )
    values = np.empty((len(hold), *shape))
    for i, (sequence, value) in enumerate(hold.items()):
        name = f"hold[{brief(sequence)}]"
        require_finite(array := real_array(value, name), name)
        if array.shape not in ((), shape):
            raise InvalidInputError(f"{name} is {brief(value)}; give a number per phenotype.")
        values[i] = array
    try:
        return embedding.space.encode(list(hold)), values
    except InvalidInputError as error:
        raise InvalidInputError(
            f"hold has a key that is no sequence of the space: {error}"
        ) from None
