"""What every embedding must do. Each optional shortcut is held against the design matrix."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from gaugekit._matrices import sparse_matrix, times
from gaugekit._types import FloatArray, IntArray
from gaugekit.design import checked_design, design_chunks, feature_orders
from gaugekit.freedom import (
    declared_spanning_set,
    design_null_space,
    trial_sequences,
    worst_sequence,
)
from gaugekit.linalg.nullspace import null_space
from gaugekit.onehot.embedding import OneHotEmbedding
from gaugekit.protocols import Embedding
from gaugekit.testing.report import require, require_equal, run_all

_ENUMERATED = 2**14  # sequences
_SOLVED = 2**17  # features up to which a check may find a null space or build a basis


def _probe(n: int, *batch: int) -> FloatArray:
    return np.random.default_rng(0).standard_normal((n, *batch))


def _scores(embedding: Embedding, codes: IntArray, *batch: int) -> FloatArray:
    return times(checked_design(embedding, codes), _probe(embedding.n_features, *batch))


def design_is_a_matrix(embedding: Embedding) -> None:
    """`design` gives a finite `csr_array` of the right shape, and leaves its input alone."""
    codes, claim = embedding.space.sample(32), "design giving an n × M csr_array"
    X = embedding.design(codes)
    require(isinstance(X, csr_array), claim, f"it gave a {type(X).__name__}")
    require(X.shape == (32, embedding.n_features), claim, f"32 sequences gave shape {X.shape}")
    require(np.isfinite(X.data).all(), claim, "it has NaN or infinity")
    require_equal("Leaving the input alone", codes, embedding.space.sample(32), tolerance=0)


def rows_stand_alone(embedding: Embedding) -> None:
    """A sequence's row is the same in any company, and as a string or as indices."""
    space = embedding.space
    codes, theta = space.sample(32), _probe(embedding.n_features)
    scores = _scores(embedding, codes)
    alone = np.concatenate([_scores(embedding, codes[[i]]) for i in range(4)])
    require_equal("A row depending on its sequence alone", alone, scores[:4], abs(scores).max())
    if all(len(set(map(len, alphabet))) == 1 for alphabet in set(space.alphabets)):
        strings = times(embedding.design(space.decode(codes)), theta)
        require_equal("Strings giving what indices give", strings, scores)


def predict_agrees(embedding: Embedding) -> None:
    """`predict` is the design matrix times θ."""
    codes = embedding.space.sample(32)
    if hasattr(embedding, "predict"):
        for batch in [(), (2,)]:
            predicted = embedding.predict(_probe(embedding.n_features, *batch), codes)
            require_equal("predict = Xθ", predicted, _scores(embedding, codes, *batch))


def layout_agrees(embedding: Embedding) -> None:
    """An embedding with a `layout` has that layout's features."""
    codes = embedding.space.sample(32)
    if hasattr(embedding, "layout"):
        expected = _scores(OneHotEmbedding(embedding.layout), codes)
        require_equal("design following layout", _scores(embedding, codes), expected)


def gram_agrees(embedding: Embedding) -> None:
    """`gram` is XᵀXθ. Only a small space is checked."""
    if hasattr(embedding, "gram") and embedding.space.n_sequences <= _ENUMERATED:
        theta, chunks = _probe(embedding.n_features), embedding.space.enumerate()
        expected = sum(times(X.T, times(X, theta)) for X in design_chunks(embedding, chunks))
        require_equal("gram = XᵀXθ", embedding.gram(theta), expected)


def spanning_set_spans(embedding: Embedding) -> None:
    """The sequences of `spanning_set` or `depends_on` span the rows of other sequences."""
    if embedding.n_features <= _SOLVED and (declared := declared_spanning_set(embedding)):
        null = design_null_space(embedding, design_chunks(embedding, declared[1]))
        worst = worst_sequence(embedding, null, trial_sequences(embedding.space, 512))
        found = "the row of {!r} is outside by a relative error of {:.2g}".format(*worst or ("", 0))
        require(worst is None, f"{declared[0]} spanning every row", found)


def freedom_basis_agrees(embedding: Embedding) -> None:
    """`freedom_basis` holds independent freedoms, and all of them where that can be told."""
    m = embedding.n_features
    if not hasattr(embedding, "freedom_basis") or (m > _SOLVED and hasattr(embedding, "layout")):
        return
    E = sparse_matrix(embedding.freedom_basis(), "freedom_basis()")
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
        codes = embedding.space.enumerate()
    elif declared := declared_spanning_set(embedding):
        codes = declared[1]
    else:
        return
    gamma = design_null_space(embedding, design_chunks(embedding, codes)).dimension
    found = f"it has {E.shape[1]} columns for {gamma} freedoms"
    require(gamma == E.shape[1], "freedom_basis being complete", found)


def labels_fit(embedding: Embedding) -> None:
    """Each feature's name is a string, and its order an integer of 0 or more."""
    m = embedding.n_features
    if hasattr(embedding, "feature_name"):
        for index in (0, m // 2, m - 1):
            try:
                name = embedding.feature_name(index)
            except LookupError:
                name = None
            require(isinstance(name, str), "feature_name naming each feature", f"{index} is {name}")
    if (orders := feature_orders(embedding)) is not None:
        found = f"its shape is {orders.shape} and its least is {orders.min(initial=0)}"
        require(orders.shape == (m,) and orders.min() >= 0, "feature_orders having M orders", found)


EMBEDDING_CHECKS: tuple[Callable[[Embedding], None], ...] = (
    design_is_a_matrix,
    rows_stand_alone,
    predict_agrees,
    layout_agrees,
    gram_agrees,
    spanning_set_spans,
    freedom_basis_agrees,
    labels_fit,
)
"""One function of an embedding for each property. A shortcut that it lacks is passed over."""


def check_embedding(embedding: Embedding) -> None:
    """Raise `ContractError`, naming each property that `embedding` breaks and by how much."""
    run_all(EMBEDDING_CHECKS, embedding)
