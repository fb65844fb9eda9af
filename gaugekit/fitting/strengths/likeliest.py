"""The default choice of the penalty and the noise, from what the design lets the data tell."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.types import FloatArray, Report
from gaugekit.fitting.noise import Noise
from gaugekit.fitting.penalty import Penalty
from gaugekit.fitting.rows.base import MeasuredRows
from gaugekit.fitting.rows.patterns import PatternRows
from gaugekit.fitting.sharing import copies, graded, witnesses
from gaugekit.fitting.solvers.solver import Solver
from gaugekit.fitting.strengths import groups
from gaugekit.fitting.strengths.evidence import Evidence, Maximum

_NEARLY_0 = 1e-5
_RELEASES = 3  # times that effects are looked for which their group's prior does not fit


class Likeliest:
    """Chooses for one phenotype."""

    rows: MeasuredRows
    y: FloatArray
    noise: Noise

    def __init__(
        self,
        rows: MeasuredRows,
        y: FloatArray,
        noise: Noise,
        solver: Solver,
        seed: int,
        report: Report,
    ) -> None:
        self.rows, self.y, self.noise, self._seed, self._report = rows, y, noise, seed, report
        self._solver = solver
        exact = noise.source in ("counts", "labels")  # so true replicates often agree
        self._counted = noise if exact else noise.only(~copies(rows.groups, y, noise.measured))
        self._used = self._counted.measured | noise.held
        self._telling = witnesses(rows, self._used)[self._counted.measured]
        self._graded = noise.source == "link" or graded(rows, self._used)
        if noise.source == "labels":  # a single trial cannot scatter more than its loss says
            self._telling[:], self._graded = False, False

    def extra_variance(self, penalty: Penalty, given: bool) -> float:
        """Return s² beside known errors, under `penalty`'s own strengths if they are `given`."""
        if not (self._telling.any() or self._graded):
            return 0.0
        evidence = self._evidence(penalty if given else self._refined(penalty))
        start = evidence.first_guess()
        if given:
            with np.errstate(divide="ignore"):
                start[:-1] = 1 / penalty.strengths
        (variances, shown), _ = self._noise(evidence, start, groups=not given)
        return float(variances[-1] * shown)

    def choose(self, penalty: Penalty) -> tuple[Penalty, float | None]:
        """Return the prior's precision, and s².

        Without errors, s² is None if nothing tells it or there is none. The strengths then go to 0
        in their likeliest ratios, so that the fit keeps every effect that was measured.
        """
        rows, no_errors = self.rows, self.noise.errors is None
        limit = penalty.at(0 * penalty.strengths)
        one_kind = isinstance(rows, PatternRows) and not rows.interacting(self._used)
        if penalty.metric is not None and not self._solver.factors(
            rows.m
        ):  # steps cannot take that limit
            scales = self._evidence(penalty).scales
            limit = penalty.at(_NEARLY_0 * scales[1:] / scales[0])
        if no_errors and one_kind and not self._telling.any():  # there are no ratios to find
            return limit, None
        split = self._refined(penalty)
        spare, start = len(split.strengths), None
        for turn in range(_RELEASES + 1):
            evidence = self._evidence(split)
            variances, shown = self._maximum(evidence, start)
            split = split.at(1 / variances[:-1])
            if no_errors and not shown:
                return groups.rejoined(split, penalty).limit() if penalty.default else limit, None
            if not (penalty.default and evidence.latest) or turn == _RELEASES:
                break
            which, sizes = groups.standing_out(*evidence.latest)
            if not len(which):
                break
            split = groups.released(split, which, sizes, spare)
            start = np.r_[variances[:spare], 1, variances[-1]] if shown else None
        if evidence.mean_scores is not None:
            split = groups.doubting_means(split, evidence.mean_scores)
        return groups.rejoined(split, penalty), float(variances[-1])

    def _refined(self, penalty: Penalty) -> Penalty:
        if not penalty.default:
            return penalty
        split = groups.by_design(self.rows, self._used, penalty)
        return groups.with_means(self.rows, self.y, self._used, split)

    def _evidence(self, penalty: Penalty) -> Evidence:
        return Evidence(
            self.rows, self.y, self._counted, penalty, self._solver, self._seed, self._report
        )

    def _noise(self, evidence: Evidence, start: FloatArray, groups: bool) -> tuple[Maximum, bool]:
        """Fit s² to the measurements that can tell it, and say if the `groups` moved with it."""
        if self._telling.all():
            return evidence.maximize(start, groups, noise=True), True
        # Noise is the same in every row. Interactions grow with the mutations, and a link's slope.
        if self._graded and (found := evidence.maximize(start, groups, noise=True, strict=True))[1]:
            return found, True
        if not self._telling.any():
            return Maximum(start, False), False
        # A few speak by their least-squares residuals, in which no prior has a say.
        few = self._counted.measured.copy()
        few[few] = self._telling
        unpenalized = np.r_[np.full(len(start) - 1, np.inf), start[-1]]
        variances, shown = evidence.only(few).maximize(unpenalized, groups=False, noise=True)
        return Maximum(np.r_[start[:-1], variances[-1]], shown), False

    def _maximum(self, evidence: Evidence, start: FloatArray | None) -> Maximum:
        start = evidence.first_guess() if start is None else start
        (variances, shown), jointly = self._noise(evidence, start, groups=True)
        if shown and jointly:
            return Maximum(variances, shown)
        noiseless = not shown and self.noise.errors is None
        if not shown:
            variances[-1] = evidence.floor if noiseless else 0
        if evidence.penalized.sum() > noiseless:  # without noise, only their ratios matter
            variances = evidence.maximize(variances, groups=True, noise=False).variances
        return Maximum(variances, shown)
