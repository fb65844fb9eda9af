"""A fitted landscape: every sequence's value, and what each order holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from gaugekit._utils.checks import count, plural, read_only, require_extra, whole_number
from gaugekit._utils.deferred import pd
from gaugekit._utils.types import FloatArray, Sequences
from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Gauge, projection_of
from gaugekit.embeddings.patterns.embedding import OneHotEmbedding
from gaugekit.embeddings.patterns.faces import places_in
from gaugekit.embeddings.patterns.kronecker import KroneckerLayout
from gaugekit.embeddings.patterns.tables import among_varied
from gaugekit.errors import IncompatibleEmbeddingError
from gaugekit.fitting.landscape import spectrum
from gaugekit.fitting.landscape.evidence import GridEvidence, average_information
from gaugekit.fitting.landscape.system import System
from gaugekit.gauges.sweep import SweepProjection
from gaugekit.models.model import Model, adopt, gauge_if_in
from gaugekit.sequences.space import SequenceSpace

_EXACT = 2048  # sequences, up to which the posterior is factored


class Landscape:
    """What `fit_landscape` returns: a Gaussian process over all sequences, given the data."""

    space: SequenceSpace

    def __init__(self, evidence: GridEvidence, system: System) -> None:
        self._evidence, self._system, self._grid = evidence, system, system.grid
        self.space = system.grid.space
        self._centre, self._unit = system.data.centre, system.data.unit

    @cached_property
    def values(self) -> FloatArray:
        """The posterior mean of every sequence, in the order of ``space.enumerate()``."""
        return read_only(self._grid.turned(self._evidence.c) * self._unit + self._centre)

    def predict(self, sequences: Sequences) -> FloatArray:
        """Return each sequence's posterior mean.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.

        Returns
        -------
        ndarray
        """
        return self.values[self._grid.cells(self.space.encode(sequences))]

    def prediction_errors(self, sequences: Sequences, samples: int = 100) -> FloatArray:
        """Return each sequence's posterior standard deviation, without a measurement's noise.

        Parameters
        ----------
        sequences
            Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
        samples
            The number of draws. None are needed for at most so many sequences, or in a space of up
            to 2,048, and then the errors are exact.

        Returns
        -------
        ndarray
        """
        grid, cells = self._grid, self._grid.cells(self.space.encode(sequences))
        if grid.size <= _EXACT or len(cells) > whole_number(samples, "samples", 1):
            return self._errors(lambda values: values[cells], samples)
        variances, y = np.empty(len(cells)), np.zeros(len(self._system.weights))
        for i, cell in enumerate(cells):
            pull = grid.turned(np.eye(1, grid.size, cell)[0])
            variances[i] = np.sum(pull * self._system.solve(y, 0 * pull, 0, 1e-12, pull))
        return self._unit * np.sqrt(variances)

    @property
    def prior_variances(self) -> FloatArray:
        """The prior variance of one coefficient of each order, from 0. The constant's is ∞."""
        return self._by_order(np.inf, self._system.variances[:-1])

    @property
    def noise(self) -> float:
        """The standard deviation of a measurement of weight 1, beyond any known errors."""
        return float(self._unit * (self._system.data.weight * self._system.variances[-1]) ** 0.5)

    @cached_property
    def variance_by_order(self) -> FloatArray:
        """The variance over all sequences that each order holds, from 0, without the noise."""
        c, unknown = self._evidence.c, self._evidence.unknown
        return self._by_order(0, (self._grid.squares(c) + unknown)[1:] / self._grid.size)

    @cached_property
    def variance_intervals(self) -> FloatArray:
        """A 95% interval for each of `variance_by_order`, (L + 1, 2).

        It allows for the prior variances and the noise being estimates. It takes about a fit.
        """
        width = 1.96 * self._by_order(0, self._variance_errors())
        ends = self.variance_by_order[:, None] + np.outer(width, [-1, 1])
        return read_only(ends.clip(0))

    def _variance_errors(self) -> FloatArray:
        """Add to their spread at these variances what a change in those would move them by."""
        system, evidence, counts = self._system, self._evidence, self._grid.counts[1:]
        c, unknown, prior = evidence.c, evidence.unknown[1:], system.variances[:-1]
        information = average_information(system, system.solution(system.data.y, c))
        slopes = -prior[:, None] * information[:-1]
        np.fill_diagonal(slopes, unknown * (2 - unknown / (counts * prior)).clip(1))
        precision = (information + spectrum.penalty(evidence.logs)[2]) / 2
        # The noise is no more than the least that any order shows with it.
        bound = system.variances[-1] / (system.variances[-1] + prior.min())
        trusted = system.data.noise.errors is not None and evidence.search.quiet
        precision += np.diag(
            np.r_[np.full(len(prior), spectrum.BROAD), 1e12 if trusted else 4 * bound**2]
        )
        together = np.sum(slopes * np.linalg.solve(precision, slopes.T).T, axis=1)
        # An order that the prior has all but ruled out is still only as small as the data can see.
        alone = 2 * slopes.diagonal() ** 2 / information.diagonal()[:-1].clip(1e-300)
        moved = np.maximum(together, alone) * (1 + 1 / evidence.n_draws)
        held = (4 * self._grid.squares(c)[1:] + 2 * unknown) * unknown / counts
        errors: FloatArray = (np.sqrt(held + moved) / self._grid.size).clip(max=1)  # all of y's
        return errors

    def _by_order(self, first: float, others: FloatArray) -> FloatArray:
        """Return variances in y's units, with 0 for orders above the number of sites that vary."""
        values = np.r_[first, self._unit**2 * others]
        return read_only(np.pad(values, (0, self.space.length + 1 - len(values))))

    def model(self, gauge: Gauge, order: int | None = None) -> Model[float]:
        """Return the posterior mean as a model.

        Parameters
        ----------
        gauge
            A gauge object, such as ``ZeroSum()``.
        order
            Leave out the parameters above it, as `Model.truncate` does. In a hierarchical gauge of
            independent sites they are never formed.

        Returns
        -------
        Model
        """
        embedding, parameters = self._parameters(gauge, order)
        theta = parameters(self.values[:, None])[:, 0]
        whole = order is None or order >= len(self._grid.counts) - 1
        return adopt(embedding, theta, gauge if whole else gauge_if_in(gauge, embedding, theta))

    def standard_errors(
        self, gauge: Gauge, order: int | None = None, samples: int = 100
    ) -> FloatArray:
        """Return the posterior standard deviation of each parameter of `model`.

        Parameters
        ----------
        gauge, order
            As in `model`.
        samples
            The number of draws, in a space of over 2,048 sequences. A smaller one's are exact.

        Returns
        -------
        ndarray
            Shaped like θ.
        """
        return self._errors(self._parameters(gauge, order)[1], samples)

    def _parameters(
        self, gauge: Gauge, order: int | None
    ) -> tuple[Embedding, Callable[[FloatArray], FloatArray]]:
        """Return a model's embedding, and the map from columns of values to its parameters."""
        space, grid, top = self.space, self._grid, len(self._grid.counts) - 1
        order = top if order is None else min(whole_number(order, "order", 0), top)
        if order < top:
            low = among_varied(space, order)
            if (p := _averaged_over(gauge, low)) is not None:
                return low, partial(grid.parameters, layout=low.layout, p=p)
        whole = _every_order(gauge, space)
        projection = projection_of(gauge, whole)
        sequences = whole.layout.table_at(np.flatnonzero(space.sizes > 1).tolist())
        assert sequences is not None
        kept = places_in(whole.layout, low.layout) if order < top else slice(None)

        def parameters(values: FloatArray) -> FloatArray:
            theta = np.zeros((whole.n_features, values.shape[1]))
            theta[sequences.ravel()] = values
            return projection.fix(theta, out=theta)[kept]

        return low if order < top else whole, parameters

    def _errors(self, linear: Callable[[FloatArray], FloatArray], samples: int) -> FloatArray:
        """Return the standard deviation of each result of a linear map of the values."""
        parts = map(linear, map(self._grid.turned, self._root(whole_number(samples, "samples", 1))))
        errors: FloatArray = np.sqrt(sum(np.einsum("ij,ij->i", part, part) for part in parts))
        return self._unit * errors

    def _root(self, samples: int) -> Iterator[FloatArray]:
        """Yield the columns of an H for which HHᵀ is the coefficients' covariance, or near it."""
        from scipy.linalg import cholesky, solve_triangular

        system, size = self._system, self._grid.size
        if size <= _EXACT:
            A = system.curvature(np.eye(size)) + np.diag(system.diagonal)
            yield np.ascontiguousarray(solve_triangular(cholesky(A), np.eye(size)))
        else:
            rng = np.random.default_rng(0)
            yield from (system.deviation(rng)[:, None] / samples**0.5 for _ in range(samples))

    def to_frame(self) -> pd.DataFrame:
        """Return a row per order, with its ``variance``, ``lower`` and ``upper`` and ``share``."""
        require_extra("pandas", "pandas")
        orders = np.arange(1, len(self._grid.counts))
        variance, (lower, upper) = self.variance_by_order[orders], self.variance_intervals[orders].T
        columns = {"variance": variance, "lower": lower, "upper": upper}
        return pd.DataFrame({"order": orders, **columns, "share": variance / variance.sum()})

    def summary(self) -> str:
        """Return a few lines on the noise, and on each order's share of the variance."""
        data, total = self._system.data, self.variance_by_order.sum()
        lines = [
            f"Fitted every order to {plural(len(data.y), 'measurement')}, of {len(data.cells):,} "
            f"of the {count(self._grid.size)} sequences.",
            f"Noise: {self._noise_words()}",
            f"Variance over all sequences: {total:.4g}. By order, with 95% intervals:",
        ]
        for k in range(1, len(self._grid.counts)):
            low, high = (self.variance_intervals[k] / total).clip(max=1)
            share = self.variance_by_order[k] / total
            lines.append(f"  order {k}: {share:.1%}, from {low:.1%} to {high:.1%}")
        return "\n".join(lines)

    def _noise_words(self) -> str:
        data, shown = self._system.data, not self._evidence.search.quiet
        if data.noise.errors is not None:
            return f"the known errors{f', and {self.noise:.3g} beyond them' * shown}"
        if not shown and not data.repeats:
            return "unknown, so the orders include any. Errors or replicates would tell them apart."
        source = "the replicates" if data.repeats else "where the orders level off"
        share = self._system.variances[-1]
        return f"{self.noise:.3g}, or {min(share, 1):.0%} of the measured variance, by {source}"

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        return (
            f"<Landscape of {self.space}, from {plural(len(self._system.weights), 'measurement')}>"
        )


def _averaged_over(gauge: Gauge, embedding: Embedding) -> FloatArray | None:
    """Return each site's p, if the gauge is the hierarchical one of independent sites."""
    with suppress(IncompatibleEmbeddingError):  # it needs every order
        sweep = projection_of(gauge, embedding)
        if isinstance(sweep, SweepProjection) and not sweep.q[:, 0].any():
            return sweep.q[:, 1:]
    return None


def _every_order(gauge: Gauge, space: SequenceSpace) -> OneHotEmbedding:
    """Return the all-order embedding, without the sites that do not vary if the gauge allows."""
    if space.sizes.min() == 1:
        with suppress(IncompatibleEmbeddingError):
            projection_of(gauge, varied := among_varied(space, space.length))
            return varied
    return KroneckerLayout(space).embedding()
