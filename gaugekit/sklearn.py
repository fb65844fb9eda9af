"""A scikit-learn regressor on sequences. It needs the extra ``sklearn``."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaugekit import registry
from gaugekit._utils.checks import require_extra
from gaugekit._utils.types import FloatArray, Sequences
from gaugekit.core.abilities import feature_orders
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Gauge
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.assay import LinkLike
from gaugekit.fitting.fit import Beta, fit
from gaugekit.fitting.result import Fit
from gaugekit.fitting.rows.matrix import constants
from gaugekit.models.model import Model, as_value
from gaugekit.sequences.scans import is_scan
from gaugekit.sequences.space import DNA, PROTEIN, RNA, SequenceSpace

require_extra("sklearn", "sklearn")
from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["GaugeRegressor"]


class GaugeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`gaugekit.fit` as an estimator. X holds sequences, as a list or as one column.

    Parameters
    ----------
    embedding
        An embedding, or a registry name or function that makes one from `space`.
    gauge
        A gauge or a registry name. "empirical" is that of the training sequences.
    beta
        As in `gaugekit.fit`.
    space
        By default the alphabet is the first of DNA, RNA and protein that holds the training
        sequences, or else protein with their other letters.
    wild_type
        For a named gauge that takes one, such as "wild-type". By default the sequence that the
        training sequences are a scan of.
    link, loss
        As in `gaugekit.fit`. Predictions are on the scale of y, and `coef_` on the latent one.
    """

    fit_: Fit
    """The result of `gaugekit.fit`."""
    model_: Model
    """Its model."""
    coef_: FloatArray
    """θ, with a row per phenotype if there are several. It includes the constant."""
    intercept_: float | FloatArray
    """The constant: the sum of the parameters of order 0."""
    n_features_in_: int
    """The number of X's columns, which is 1 for whole sequences."""
    feature_names_in_: NDArray[np.object_]
    """Their names, if X is a DataFrame that has some."""

    def __init__(
        self,
        embedding: Embedding | Callable[[SequenceSpace], Embedding] | str = "pairwise",
        *,
        gauge: Gauge | str = "zero-sum",
        beta: Beta = "cv",
        space: SequenceSpace | None = None,
        wild_type: str | None = None,
        link: LinkLike = None,
        loss: Literal["squared", "binomial"] = "squared",
    ) -> None:
        self.embedding: Embedding | Callable[[SequenceSpace], Embedding] | str = embedding
        self.gauge: Gauge | str = gauge
        self.beta: Beta = beta
        self.space: SequenceSpace | None = space
        self.wild_type: str | None = wild_type
        self.link: LinkLike = link
        self.loss: Literal["squared", "binomial"] = loss

    def fit(self, X: Sequences, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model, and return the estimator.

        Parameters
        ----------
        X
            The sequences.
        y
            (n,) or (n, k).
        sample_weight
            Inverse variances, up to a factor.

        Returns
        -------
        GaugeRegressor
        """
        sequences, made = _sequences(X), self.embedding
        columns = X if np.asarray(X).ndim == 2 else np.asarray(X)[:, None]
        validate_data(self, columns, skip_check_array=True)  # which records their names and number
        made = registry.embedding(made) if isinstance(made, str) else made
        embedding = made if isinstance(made, Embedding) else made(self.space or _space(sequences))
        gauge = self._gauge(embedding.space, sequences, sample_weight)
        self.fit_ = fit(
            embedding,
            sequences,
            y,
            gauge=gauge,
            beta=self.beta,
            weights=sample_weight,
            link=self.link,
            loss=self.loss,
        )
        self.model_ = self.fit_.model
        self.coef_ = self.model_.theta.T
        constant = constants(feature_orders(embedding))
        self.intercept_ = as_value(self.model_.theta[constant].sum(axis=0))
        return self

    def _gauge(
        self, space: SequenceSpace, sequences: Sequences, weights: ArrayLike | None
    ) -> Gauge:
        """Make a named gauge, with what the training data tell of its arguments."""
        if not isinstance(self.gauge, str):
            return self.gauge
        factory = registry.gauge(self.gauge)
        takes = signature(factory).parameters.keys()
        found = {"sequences": sequences, "weights": weights} if "sequences" in takes else {}
        for name in takes & {"sequence", "wild_type"}:
            found[name] = self.wild_type or _wild_type(space, sequences)
        return factory(**{name: found[name] for name in takes & found})

    def predict(self, X: Sequences) -> FloatArray:
        """Return the model's value for each sequence.

        Parameters
        ----------
        X
            The sequences.

        Returns
        -------
        ndarray
        """
        check_is_fitted(self)
        return self.fit_.predict(_sequences(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.target_tags.multi_output = True
        return tags


def _sequences(X: Sequences) -> Sequences:
    array = np.asarray(X)
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _wild_type(space: SequenceSpace, sequences: Sequences) -> str:
    frequencies = space.frequencies(sequences).table
    if not is_scan(frequencies, commonest := frequencies.argmax(axis=1)):
        raise InvalidInputError(
            "X is no scan of one sequence, so it does not tell the wild type; give ",
            Argument("wild_type"),
            ".",
        )
    return space.decode(commonest[None])[0]


def _space(sequences: Sequences) -> SequenceSpace:
    strings = [s for s in sequences if isinstance(s, str)]
    if not strings:
        raise InvalidInputError("X holds no strings to take an alphabet from; give space=.")
    letters = set("".join(strings))
    widest = PROTEIN + "".join(sorted(letters - set(PROTEIN)))
    return SequenceSpace(next(a for a in (DNA, RNA, widest) if letters <= set(a)), len(strings[0]))
