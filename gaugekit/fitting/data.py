"""What a fit is given, checked and held in the form that it works on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from reprlib import repr as brief

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import (
    checked_values,
    count,
    real_array,
    require_finite,
    require_memory,
    row_weights,
)
from gaugekit._utils.matrices import as_rows
from gaugekit._utils.types import FloatArray, Indices, IntArray, Sequences
from gaugekit.core.abilities import (
    checked_design,
    design_operator,
    feature_orders,
    find_layout,
    rounding,
    stacked_design,
)
from gaugekit.core.embedding import Embedding
from gaugekit.embeddings.combined import select
from gaugekit.embeddings.groups import PatternPart, pattern_part
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.assay import Assay
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.openness import Openness
from gaugekit.fitting.problem import MAX_HEAVY
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.rows.joined import MAX_OTHERS, JoinedRows
from gaugekit.fitting.rows.matrix import MatrixRows
from gaugekit.fitting.rows.operator import OperatorRows
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.solvers.solver import Solver
from gaugekit.sequences.scans import is_scan, site_frequencies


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
    solver: Solver
    assay: Assay

    @property
    def noise(self) -> Noise:
        return self.noises[0]

    @property
    def single_trials(self) -> bool:
        """Whether every row of a binomial loss is a label, 0 or 1, and not a count."""
        labels = np.isin(self.Y[:, self.noise.measured], (0, 1)).all()
        return self.assay.loss == "binomial" and bool(labels)


def checked_data(
    embedding: Embedding,
    sequences: Sequences,
    y: ArrayLike,
    weights: ArrayLike | None,
    errors: ArrayLike | None,
    hold: Mapping[str, ArrayLike] | None,
    solver: Solver,
    assay: Assay,
) -> Data:
    """Return the arguments of `fit` as data that share no memory with them."""
    if not isinstance(solver, Solver):
        raise InvalidInputError(
            Argument("solver"), f" is {solver!r}; give one such as Solver('iterative')."
        )
    space = embedding.space
    codes = space.encode(sequences)
    if not len(codes):
        raise InvalidInputError(
            Argument("sequences"), " is empty; give at least one measured sequence."
        )
    codes = codes.astype(np.uint8 if space.sizes.max() <= 256 else np.int32)
    assay, y, weights = assay.checked(y, weights, errors, hold)
    n, values = len(codes), checked_values(y, len(codes))
    relative, shape = row_weights(weights, n), values.shape[1:]
    known = None if errors is None else checked_errors(errors, values.shape)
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
    openness = Openness(rows, (relative > 0) | held, solver)
    return Data(codes, rows, Y, shape, noises, openness, solver, assay)


def measured_rows(embedding: Embedding, codes: Indices) -> MeasuredRows:
    """Return the rows of `codes`, which must not change afterwards, in the form that is fastest."""
    m = embedding.n_features
    require_memory(120 * m, f"A fit of {count(m)} parameters", "use a smaller model")
    frequencies = site_frequencies(embedding.space, codes)
    reference = frequencies.argmax(axis=1)
    scan = not embedding.space.ragged and is_scan(frequencies, reference)
    rows: MeasuredRows
    if (layout := find_layout(embedding)) is not None:
        rows = PatternRows(layout, codes, reference)
    elif (part := pattern_part(embedding)) and len(part.others) <= min(
        MAX_OTHERS, part.layout.size
    ):
        rows = _joined_rows(embedding, part, codes, reference)
    else:
        rows = _own_rows(embedding, codes)
        if scan:
            rows.mutant_features = checked_design(embedding, reference[None]).toarray()[0] == 0
    rows.is_scan = scan
    return rows


def _joined_rows(
    embedding: Embedding, part: PatternPart, codes: Indices, reference: IntArray
) -> MeasuredRows:
    X, orders = as_rows(np.zeros((len(codes), 0))), feature_orders(embedding)
    assert orders is not None
    if len(part.others):
        X = stacked_design(select(embedding, part.others), codes.astype(np.int64))
    own = MatrixRows(X, orders[part.others], rounding(embedding))
    return JoinedRows(PatternRows(part.layout, codes, reference), part.places, own, part.others)


def _own_rows(embedding: Embedding, codes: Indices) -> MeasuredRows:
    encoded = embedding.space.encode(codes)
    if (X := design_operator(embedding, encoded)) is not None:
        return OperatorRows(embedding, codes, X)
    orders = feature_orders(embedding)
    return MatrixRows(stacked_design(embedding, encoded), orders, rounding(embedding))


def checked_errors(errors: ArrayLike, shape: tuple[int, ...]) -> FloatArray:
    """Return a row of errors per phenotype."""
    array = real_array(errors, "errors").astype(np.float64)
    if array.shape not in ((), shape[:1], shape):
        raise InvalidInputError(
            Argument("errors"),
            f" has shape {array.shape}, and y has {shape}; give one standard error, one for "
            "each sequence, or one for each value.",
        )
    require_finite(array, "errors")
    if array.min() < 1e-100:
        where = f"[{', '.join(map(str, np.unravel_index(array.argmin(), array.shape)))}]"
        raise InvalidInputError(
            f"errors{where if array.ndim else ''} is {array.min()}; give a positive standard "
            "error, or a tiny one for a value that is exact."
        )
    return np.broadcast_to(array.T, shape[::-1]).reshape(-1, shape[0])


def _held(
    embedding: Embedding, hold: Mapping[str, ArrayLike], shape: tuple[int, ...]
) -> tuple[Indices, FloatArray]:
    if not isinstance(hold, Mapping) or len(hold) > MAX_HEAVY:
        raise InvalidInputError(
            Argument("hold"),
            f" is {brief(hold)}; give {{sequence: value}}, for up to {MAX_HEAVY} sequences.",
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
            Argument("hold"),
            " has a key that is no sequence of the space: ",
            *error.reworded(lambda _: "it").parts,
        ) from None
