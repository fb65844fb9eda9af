"""What every embedding must do. Each optional shortcut is held against the design matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from scipy.sparse import csr_array

from gaugekit._utils.matrices import sparse_matrix, times
from gaugekit._utils.types import FloatArray, IntArray, Rows
from gaugekit.core import abilities
from gaugekit.core.abilities import (
    checked_design,
    design_chunks,
    feature_name,
    feature_orders,
    find_layout,
    provider,
    tolerance,
)
from gaugekit.core.embedding import Embedding
from gaugekit.core.protocols import HasFreedomBasis, HasGram
from gaugekit.embeddings.declarations import trial_sequences
from gaugekit.embeddings.lift import Lift
from gaugekit.embeddings.search import declared_rows, design_null_space, worst_sequence
from gaugekit.linalg.nullspace import null_space
from gaugekit.storage.comparison import embedding_difference
from gaugekit.testing.recipes import remade
from gaugekit.testing.report import require, require_equal, run_all

_ENUMERATED = 2**14  # sequences
_SOLVED = 2**17  # features up to which a check may find a null space or build a basis


def _probe(n: int, *batch: int) -> FloatArray:
    return np.random.default_rng(0).standard_normal((n, *batch))


def _scores(embedding: Embedding, codes: IntArray, *batch: int) -> FloatArray:
    return times(checked_design(embedding, codes), _probe(embedding.n_features, *batch))


def design_is_a_matrix(embedding: Embedding) -> None:
    """`design` gives a finite `csr_array` of the right shape, and leaves its input alone."""
    codes, claim = embedding.space.sample(32, rng=0), "design giving an n × M csr_array"
    X = embedding.design(codes)
    require(isinstance(X, csr_array), claim, f"it gave a {type(X).__name__}")
    require(X.shape == (32, embedding.n_features), claim, f"32 sequences gave shape {X.shape}")
    require(np.isfinite(X.data).all(), claim, "it has NaN or infinity")
    require_equal("Leaving the input alone", codes, embedding.space.sample(32, rng=0), tolerance=0)


def rows_stand_alone(embedding: Embedding) -> None:
    """A sequence's row is the same in any company, and as a string or as indices."""
    space = embedding.space
    codes, theta = space.sample(32, rng=0), _probe(embedding.n_features)
    scores = _scores(embedding, codes)
    alone = np.concatenate([_scores(embedding, codes[[i]]) for i in range(4)])
    require_equal("A row depending on its sequence alone", alone, scores[:4], abs(scores).max())
    if all(len(set(map(len, alphabet))) == 1 for alphabet in set(space.alphabets)):
        strings = times(embedding.design(space.decode(codes)), theta)
        require_equal("Strings giving what indices give", strings, scores)


def predict_agrees(embedding: Embedding) -> None:
    """`predict` is the design matrix times θ."""
    codes = embedding.space.sample(32, rng=0)
    for batch in [(), (2,)]:
        predicted = abilities.predict(embedding, _probe(embedding.n_features, *batch), codes)
        require_equal("predict = Xθ", predicted, _scores(embedding, codes, *batch))


def operator_agrees(embedding: Embedding) -> None:
    """`design_operator` and its transpose multiply as the design matrix does."""
    codes = embedding.space.sample(32, rng=0)
    if (X := abilities.design_operator(embedding, codes)) is not None:
        scores = X.matvec(_probe(embedding.n_features))
        require_equal("design_operator = X", scores, _scores(embedding, codes))
        expected = times(checked_design(embedding, codes).T, _probe(32))
        require_equal("design_operator's transpose", X.rmatvec(_probe(32)), expected)


def layout_agrees(embedding: Embedding) -> None:
    """An embedding with a `layout` has that layout's features."""
    codes = embedding.space.sample(32, rng=0)
    if (layout := find_layout(embedding)) is not None:
        fits = (layout.space, layout.size) == (embedding.space, embedding.n_features)
        require(fits, "design following layout", f"it is {layout!r}")
        expected = _scores(layout.embedding(), codes)
        require_equal("design following layout", _scores(embedding, codes), expected)


def lift_agrees(embedding: Embedding) -> None:
    """`lift` gives the same features as a map of patterns."""
    codes = embedding.space.sample(32, rng=0)
    if find_layout(embedding) is None and (lift := abilities.own_lift(embedding)) is not None:
        lifted = Lift(*lift).predict(_probe(embedding.n_features), codes)
        require_equal("design following lift", _scores(embedding, codes), lifted)


def gram_agrees(embedding: Embedding) -> None:
    """`gram` is XᵀXθ. Only a small space is checked."""
    if provider(embedding, HasGram) is not None and embedding.space.n_sequences <= _ENUMERATED:
        theta, chunks = _probe(embedding.n_features), embedding.space.enumerate()
        expected = sum(times(X.T, times(X, theta)) for X in design_chunks(embedding, chunks))
        require_equal("gram = XᵀXθ", abilities.gram(embedding, "")(theta), expected)


def spanning_set_spans(embedding: Embedding) -> None:
    """The rows of `spanning_rows`, `spanning_set` or `depends_on` span those of any sequence."""
    if embedding.n_features <= _SOLVED and (declared := declared_rows(embedding)):
        null = design_null_space(embedding, declared[1], tolerance(embedding))
        codes = trial_sequences(embedding.space, 512)
        worst = worst_sequence(embedding, null, codes, tolerance(embedding))
        found = "the row of {!r} is outside by a relative error of {:.2g}".format(*worst or ("", 0))
        require(worst is None, f"{declared[0]} spanning every row", found)


def freedom_basis_agrees(embedding: Embedding) -> None:
    """`freedom_basis` holds independent freedoms, and all of them where that can be told."""
    m = embedding.n_features
    own = provider(embedding, HasFreedomBasis)
    if own is None or (m > _SOLVED and find_layout(embedding)):
        return
    E = sparse_matrix(own.freedom_basis(), "freedom_basis()")
    require(E.shape[0] == m, "freedom_basis being M × γ", f"its shape is {E.shape}")
    free = times(E, _probe(E.shape[1]))
    for X in design_chunks(embedding, trial_sequences(embedding.space, 256)):
        size = float(times(abs(X), np.abs(free)).max())
        require_equal("freedom_basis having XE = 0", times(X, free), np.zeros(X.shape[0]), size)
    if m > _SOLVED:
        return
    extra = null_space(E).dimension
    require(not extra, "freedom_basis being independent", f"{extra} of its columns are redundant")
    if embedding.space.n_sequences <= _ENUMERATED:
        rows: Iterable[Rows] = design_chunks(embedding, embedding.space.enumerate())
    elif declared := declared_rows(embedding):
        rows = declared[1]
    else:
        return
    gamma = design_null_space(embedding, rows, tolerance(embedding)).dimension
    found = f"it has {E.shape[1]} columns for {gamma} freedoms"
    require(gamma == E.shape[1], "freedom_basis being complete", found)


def labels_fit(embedding: Embedding) -> None:
    """Each feature's name is a string, and its order an integer of 0 or more."""
    m = embedding.n_features
    for index in (0, m // 2, m - 1):
        try:
            name = feature_name(embedding, index)
        except LookupError:
            name = None
        require(isinstance(name, str), "feature_name naming each feature", f"{index} is {name}")
    if (orders := feature_orders(embedding)) is not None:
        found = f"its shape is {orders.shape} and its least is {orders.min(initial=0)}"
        require(orders.shape == (m,) and orders.min() >= 0, "feature_orders having M orders", found)
    if (groups := abilities.feature_groups(embedding)) is not None:
        require(len(groups) == m, "feature_groups having M labels", f"it has {len(groups)}")


def recipe_makes_it(embedding: Embedding) -> None:
    """What `recipe` makes has the same features."""
    if (made := remade(embedding, embedding.space)) is not None:
        fault = embedding_difference(embedding, made)
        require(fault is None, "recipe making the same embedding", f"it {fault}")


EMBEDDING_CHECKS: tuple[Callable[[Embedding], None], ...] = (
    design_is_a_matrix,
    rows_stand_alone,
    layout_agrees,
    lift_agrees,
    predict_agrees,
    operator_agrees,
    gram_agrees,
    spanning_set_spans,
    freedom_basis_agrees,
    labels_fit,
    recipe_makes_it,
)
"""One function of an embedding for each property. A shortcut that it lacks is passed over."""


def check_embedding(embedding: Embedding) -> None:
    """Raise `ContractError`, naming each property that `embedding` breaks and by how much.

    Parameters
    ----------
    embedding
        The features.
    """
    run_all(EMBEDDING_CHECKS, embedding)
