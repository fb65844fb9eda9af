"""A scikit-learn regressor on sequences. It needs the extra ``sklearn``."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from gaugekit import registry
from gaugekit._checks import require_extra
from gaugekit._types import FloatArray, Sequences
from gaugekit.errors import InvalidInputError
from gaugekit.fitting.fit import fit
from gaugekit.protocols import Embedding, Gauge
from gaugekit.space import DNA, PROTEIN, RNA, SequenceSpace

require_extra("sklearn", "sklearn")
from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402

__all__ = ["GaugeRegressor"]


class GaugeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`gaugekit.fit` as an estimator. X holds sequences, as a list or as one column.

    `embedding` is an embedding, or a registry name or function that makes one from `space`.
    `gauge` is a gauge or a registry name. Without `space`, the alphabet is the first of DNA, RNA
    and protein that holds the training sequences, or else protein with their other letters.
    After fitting, `fit_` is the `Fit`, `model_` its model and `coef_` its θ.
    """

    def __init__(
        self,
        embedding: Embedding | Callable[[SequenceSpace], Embedding] | str = "pairwise",
        *,
        gauge: Gauge | str = "zero-sum",
        beta: ArrayLike | Mapping[int, float] | Literal["cv"] = "cv",
        space: SequenceSpace | None = None,
    ) -> None:
        self.embedding, self.gauge, self.beta, self.space = embedding, gauge, beta, space

    def fit(self, X: Sequences, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model, and return the estimator."""
        sequences, made = _sequences(X), self.embedding
        made = registry.embedding(made) if isinstance(made, str) else made
        embedding = made if isinstance(made, Embedding) else made(self.space or _space(sequences))
        gauge = registry.gauge(self.gauge)() if isinstance(self.gauge, str) else self.gauge
        self.fit_ = fit(embedding, sequences, y, gauge=gauge, beta=self.beta, weights=sample_weight)
        self.model_ = self.fit_.model
        self.coef_ = self.model_.theta.T
        return self

    def predict(self, X: Sequences) -> FloatArray:
        """Return the model's value for each sequence."""
        check_is_fitted(self)
        return self.model_.predict(_sequences(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.target_tags.multi_output = True
        return tags


def _sequences(X: Sequences) -> Sequences:
    array = np.asarray(X)
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _space(sequences: Sequences) -> SequenceSpace:
    strings = [s for s in sequences if isinstance(s, str)]
    if not strings:
        raise InvalidInputError("X holds no strings to take an alphabet from; give space=.")
    letters = set("".join(strings))
    widest = PROTEIN + "".join(sorted(letters - set(PROTEIN)))
    return SequenceSpace(next(a for a in (DNA, RNA, widest) if letters <= set(a)), len(strings[0]))
