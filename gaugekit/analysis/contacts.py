"""Which sites a Potts model couples."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.checks import require_extra
from gaugekit._utils.deferred import pd
from gaugekit._utils.types import FloatArray, IntArray
from gaugekit.analysis.subject import Subject, model_of
from gaugekit.core.abilities import layout_of
from gaugekit.core.layout import hierarchical_q
from gaugekit.errors import Argument, IncompatibleEmbeddingError, InvalidInputError
from gaugekit.models.model import expanded


def contacts(model: Subject[float]) -> pd.DataFrame:
    """Return each pair of sites' coupling, with the average-product correction, strongest first.

    Parameters
    ----------
    model
        A `Model` or a `Fit`, in any gauge.

    Returns
    -------
    DataFrame
        With ``position_1``, ``position_2``, the Frobenius ``norm`` N of the pair's zero-sum table,
        and the ``score``: N less the product of the two sites' mean N over the mean of all.

    Examples
    --------
    >>> embedding = pairwise(gk.SequenceSpace("AC", 4))
    >>> model = gk.Model(embedding, np.eye(embedding.n_features)[-1])
    >>> gk.contacts(model)[["position_1", "position_2"]].iloc[0].tolist()
    [2, 3]
    """
    require_extra("pandas", "pandas")
    pairs, norms, scores = contact_scores(model)
    order, positions = np.argsort(-scores, kind="stable"), pd.Index(model_of(model).space.positions)
    first, second = (positions[sites] for sites in pairs[order].T)
    columns = {"position_1": first, "position_2": second}
    return pd.DataFrame({**columns, "norm": norms[order], "score": scores[order]})


def contact_scores(subject: Subject[float]) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the pairs of sites that have a table, their norms and their scores."""
    model = expanded(model_of(subject), "contacts")
    layout = layout_of(model.embedding, "contacts")
    if model.theta.ndim > 1:
        raise InvalidInputError(Argument("model"), " is a batch; give one model at a time.")
    if layout.hierarchy.order < 2:
        raise IncompatibleEmbeddingError(
            f"Contacts need pairs of sites, and {model.embedding!r} has none; give a pairwise "
            "model."
        )
    space, pairs = layout.space, layout.hierarchy.levels[2]
    uniform = space.distribution().table
    fixed = layout.swept(model.theta[:, None], hierarchical_q(uniform))
    norms = np.sqrt(layout.sum_squares(fixed, np.sign(uniform))[2][:, 0], dtype=np.float64)
    # A site with one character, like a pair with no table, could show nothing and has no say.
    varied = (space.sizes[pairs] > 1).all(axis=1)
    pairs, norms = pairs[varied], norms[varied]
    means = np.bincount(pairs.ravel(), norms.repeat(2)) / np.bincount(pairs.ravel()).clip(1)
    return pairs, norms, norms - means[pairs].prod(axis=1) * len(norms) / (norms.sum() or 1)
