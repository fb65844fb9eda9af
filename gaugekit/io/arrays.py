"""Additive and pairwise models as plain arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import real_array, require_finite, require_memory
from gaugekit._utils.types import Alphabet, FloatArray, Value
from gaugekit.core.abilities import layout_of
from gaugekit.embeddings.patterns.tables import TableLayout, up_to_order
from gaugekit.errors import Argument, IncompatibleEmbeddingError, InvalidInputError
from gaugekit.models.model import Model, adopt, require_model
from gaugekit.sequences.hierarchy import Hierarchy
from gaugekit.sequences.space import SequenceSpace


def from_potts(
    h: ArrayLike, J: ArrayLike, space: SequenceSpace | Alphabet, constant: float = 0
) -> Model:
    """Return the pairwise model constant + Σ h + Σ_{i<j} J.

    Parameters
    ----------
    h
        (L, q).
    J
        (L, L, q, q) or (L, q, L, q). It is symmetric, or is 0 for i > j.
    space
        A space, or an alphabet.
    constant
        The parameter of order 0.

    Returns
    -------
    Model
    """
    fields, couplings = real_array(h, "h"), real_array(J, "J")
    space = _space(space, fields, "h", fields.ndim == 2)
    (length, q), upper = fields.shape, np.triu_indices(space.length, 1)
    views = [couplings] * (couplings.shape == (length, length, q, q))
    if couplings.shape == (length, q, length, q):
        views.append(couplings.transpose(0, 2, 1, 3))
    if not views:
        raise InvalidInputError(
            Argument("J"),
            f" has shape {couplings.shape}; give {(length, length, q, q)} or "
            f"{(length, q, length, q)}.",
        )
    require_finite(fields, "h")
    require_finite(couplings, "J")
    tables = [view[upper] for view in views if _counts_pairs_once(view)]
    if not tables or not np.array_equal(tables[0], tables[-1]):
        raise InvalidInputError(
            Argument("J"),
            f" is {'ambiguous, since L = q' if tables else 'not symmetric'}; give an (L, L, q, "
            "q) array with J[i, j] = J[j, i].T, and 0 where i = j.",
        )
    theta = np.concatenate([np.array([constant], fields.dtype), fields.ravel(), tables[0].ravel()])
    return Model(up_to_order(space, 2), theta)


def _counts_pairs_once(J: FloatArray) -> bool:
    i, j = np.triu_indices(len(J), 1)
    lower, noise = J[j, i].transpose(0, 2, 1), 1e-6 * np.abs(J).max()
    own = np.abs(J[np.diag_indices(len(J))]).max() <= noise
    return bool(own and (not lower.any() or np.abs(lower - J[i, j]).max() <= noise))


def to_potts(model: Model) -> tuple[FloatArray, FloatArray, float]:
    """Return h, (L, q); a symmetric J, (L, L, q, q); and the constant, which a gauge may create.

    Parameters
    ----------
    model
        An additive or pairwise model.

    Returns
    -------
    tuple
        Of h, J and the constant.
    """
    _require_shape(model, 2, "to_potts", batch=False)
    length, q = model.space.length, len(model.space.alphabets[0])
    require_memory(8 * (length * q) ** 2, "J", "use model.table for the pairs that you need")
    hierarchy = Hierarchy.up_to_order(model.space, 2)
    layout = layout_of(model.embedding, "to_potts")
    same = isinstance(layout, TableLayout) and layout.hierarchy == hierarchy
    theta, (i, j) = (model if same else model.restrict(hierarchy)).theta, np.triu_indices(length, 1)
    J = np.zeros((length, length, q, q), theta.dtype)
    J[i, j] = tables = theta[1 + length * q :].reshape(-1, q, q)
    J[j, i] = tables.transpose(0, 2, 1)
    return theta[1 : 1 + length * q].reshape(length, q).copy(), J, float(theta[0])


def from_attributions(
    attributions: ArrayLike, space: SequenceSpace | Alphabet
) -> Model[FloatArray]:
    """Return an (…, L, C) array as an additive model, with its leading axes as one batch.

    Parameters
    ----------
    attributions
        Sites and then characters are its last axes.
    space
        A space, or an alphabet.

    Returns
    -------
    Model
    """
    array = real_array(attributions, "attributions")
    space = _space(space, array, "attributions", array.ndim >= 2)
    columns = array.reshape(-1, array.shape[-2] * array.shape[-1]).T
    require_finite(columns.T, "attributions")
    theta = np.zeros((1 + len(columns), columns.shape[1]), array.dtype)
    theta[1:] = columns
    return adopt(up_to_order(space, 1), theta if array.ndim > 2 else theta[:, 0], None)


def to_attributions(model: Model[Value], shape: Sequence[int] | None = None) -> FloatArray:
    """Return an additive model's effects as (L, C), as (k, L, C) for a batch, or in `shape`.

    The constant is left out: it is ``model.coefficient({})``.

    Parameters
    ----------
    model
        An additive model.
    shape
        The result's shape.

    Returns
    -------
    ndarray
    """
    _require_shape(model, 1, "to_attributions", batch=True)
    array = np.stack([model.table(at).T for at in model.space.positions], axis=-2)
    return array if shape is None else array.reshape(shape)


def _space(
    space: SequenceSpace | Alphabet, array: FloatArray, name: str, fits: bool
) -> SequenceSpace:
    if fits and not isinstance(space, SequenceSpace):
        space = SequenceSpace(space, array.shape[-2])
    if not (
        fits
        and isinstance(space, SequenceSpace)
        and space.sizes.tolist() == [array.shape[-1]] * array.shape[-2]
    ):
        raise InvalidInputError(
            f"{name} has shape {array.shape}; give sites and then characters as its last axes, "
            f"swapping them if need be, for {space}."
        )
    return space


def _require_shape(model: Model[Value], order: int, name: str, batch: bool) -> None:
    require_low_order(model, order, name, batch)
    if len(set(model.space.alphabets)) > 1:
        raise IncompatibleEmbeddingError(
            f"{name} needs one alphabet at every site, not {model.space}; use model.to_frame()."
        )


def require_low_order(model: Model[Value], order: int, name: str, batch: bool) -> None:
    """Refuse a model that would lose parameters."""
    if (own := layout_of(require_model(model).embedding, name).hierarchy.order) > order:
        raise IncompatibleEmbeddingError(
            f"{name} holds orders up to {order} and model has order {own}; truncate it first."
        )
    if model.theta.ndim > 1 and not batch:
        raise InvalidInputError(f"{name} takes one model and model is a batch; give one column.")
