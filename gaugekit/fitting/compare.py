"""How much of the epistasis is real: each order, with and without a link, on the same folds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import checked_values, require_extra, row_weights, whole_number
from gaugekit._utils.deferred import pd
from gaugekit._utils.matrices import norm
from gaugekit._utils.types import FloatArray, Sequences
from gaugekit.embeddings.patterns.tables import up_to_order
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.assay import Assay, LinkLike, LossName
from gaugekit.fitting.fit import fit, reporter
from gaugekit.fitting.landscape.fit import fit_landscape
from gaugekit.fitting.nonlinear.start import NoLinkError
from gaugekit.fitting.result import Fit
from gaugekit.fitting.strengths.validation import Folds
from gaugekit.gauges.averaging import AveragingGauge
from gaugekit.sequences.space import SequenceSpace, require_space

_QUICK = 1000  # free parameters of higher orders; with a link, more take minutes
_GRID = 2**20  # sequences, up to which a landscape is fitted too


def compare(
    space: SequenceSpace,
    sequences: Sequences,
    y: ArrayLike,
    *,
    orders: Iterable[int] | None = None,
    link: LinkLike = None,
    loss: LossName = "squared",
    weights: ArrayLike | None = None,
    errors: ArrayLike | None = None,
    seed: int = 0,
    progress: bool | Callable[[str], None] = False,
) -> pd.DataFrame:
    """Return the held-out R² of each order of interactions, with and without a link.

    What an order adds beside the link is epistasis that no curve explains. Each model's strengths
    are chosen once, as by `fit`, and it is then fitted to each of the same five folds.

    Parameters
    ----------
    space
        The sequences.
    sequences
        Strings, lists of tokens, or an (n, L) array of indices into the alphabets.
    y
        One phenotype, or reads in bins.
    orders
        By default they rise from 1 until one adds nothing, has more free parameters than there are
        sequences or, beyond pairs, has over 1,000. `fit_landscape` follows, if the space has up to
        2²⁰ sequences and a hundredth of them are measured.
    link
        That of the models with a link. By default "monotone", or the loss's own.
    loss
        That of the models with a link. Those without fit the shares or the mean bin.
    weights, errors, seed, progress
        As in `fit`.

    Returns
    -------
    DataFrame
        With ``model``, "patterns" or "landscape"; ``order``, ``link`` and ``parameters``;
        ``r_squared`` and its ``standard_error``; and the ``gain`` over the row before with the same
        link, and its ``gain_error``.

    Examples
    --------
    >>> space = gk.SequenceSpace(gk.DNA, 5)
    >>> codes = space.enumerate()
    >>> table = gk.compare(space, codes, np.tanh(codes @ [1, -1, 0.5, 0.3, -0.8]), orders=[1])
    >>> table.r_squared.round(2).tolist()
    [0.86, 1.0]
    """
    require_extra("pandas", "pandas")
    codes, report = require_space(space).encode(sequences), reporter(progress)
    link = "monotone" if link is None and loss == "squared" else link
    _, plain_y, plain_weights = Assay(link, loss).checked(y, weights, errors, None)
    if checked_values(plain_y, len(codes)).ndim > 1:
        raise InvalidInputError(Argument("y"), " has several phenotypes; compare one at a time.")
    gauge = AveragingGauge(space.distribution())
    common = partial(fit, sequences=codes, gauge=gauge, errors=errors, seed=seed)
    kinds = {
        "none": partial(common, y=plain_y, weights=plain_weights),
        _name(link, loss): partial(common, y=y, weights=weights, link=link, loss=loss),
    }
    scores: _Scores | None = None
    unasked, every = orders is None, range(1, space.length + 1)
    chosen = every if orders is None else [whole_number(k, "orders", 1) for k in orders]
    rows: list[dict[str, Any]] = []
    for order in chosen:
        if unasked and scores and not _supported(space, order, scores.n_sequences):
            break
        embedding, gained = up_to_order(space, order), not rows
        for name, make in kinds.items():
            if report:
                report(f"comparing order {order}, link {name}")
            with suppress(NoLinkError):  # then the linear fit before it is the best with any link
                result = make(embedding)
            scores = scores or _Scores(result, seed)
            missed = scores.missed(result._choices[0].held_out_values(scores.y, scores.held))
            rows.append(scores.row("patterns", order, name, embedding.layout.rank, missed))
            gained = gained or rows[-1]["gain"] > max(2 * rows[-1]["gain_error"], 1e-3)
        if unasked and not gained:
            break
    if unasked and scores and space.n_sequences <= min(_GRID, 100 * scores.n_sequences):
        if report:
            report("comparing every order at once")
        values, relative = np.zeros(len(codes)), row_weights(plain_weights, len(codes))
        for held in scores.held:
            whole = fit_landscape(
                space, codes, plain_y, errors, weights=relative * ~held, seed=seed
            )
            values[held] = whole.predict(codes[held])
        missed = scores.missed(values)
        rows.append(scores.row("landscape", space.length, "none", space.n_sequences, missed))
    return pd.DataFrame(rows)


def _name(link: LinkLike, loss: LossName) -> str:
    return loss if link is None else link if isinstance(link, str) else type(link).__name__


def _supported(space: SequenceSpace, order: int, n_sequences: int) -> bool:
    """Return whether a model of `order` has few enough free parameters to be tried unasked."""
    by_order = space.free_by_order(order)
    return bool(
        by_order[-1] and by_order.sum() <= min(n_sequences, _QUICK if order > 2 else np.inf)
    )


class _Scores:
    """The folds and the weights of the first fit, by which all are scored."""

    def __init__(self, first: Fit, seed: int) -> None:
        data, [choice] = first._data, first._choices
        self.y, self._groups = data.Y[0], data.rows.groups
        folds = Folds([choice.problem], data.Y, data, seed)
        if not folds.can_judge():
            raise InvalidInputError(
                "Most of these sequences have an effect that no other has, as single mutants do, "
                "so they cannot be held out; compare a library of mostly combined mutations."
            )
        self.held, self.n_sequences = folds.held, int(self._groups.max()) + 1
        self._before: dict[str, FloatArray] = {}
        self._weights = choice.scoring(self.y).weights * np.any(folds.held, axis=0)
        self._total = self._by_sequence(self.y - np.average(self.y, weights=self._weights))
        if not np.ptp(self.y[self._weights > 0]):
            raise InvalidInputError(Argument("y"), " is the same in every row; check the column.")

    def _by_sequence(self, residuals: FloatArray) -> FloatArray:
        return np.bincount(self._groups, self._weights * residuals**2).astype(np.float64)

    def missed(self, held_out: FloatArray) -> FloatArray:
        """Return each sequence's squared error."""
        return self._by_sequence(self.y - held_out)

    def row(
        self, model: str, order: int, link: str, parameters: int, missed: FloatArray
    ) -> dict[str, Any]:
        """Return a row of the table."""
        unexplained, error = self.share(missed)
        gain, gain_error = self.share(self._before.get(link, np.nan) - missed)
        self._before[link] = missed
        return {
            "model": model,
            "order": order,
            "link": link,
            "parameters": parameters,
            "r_squared": 1 - unexplained,
            "standard_error": error,
            "gain": gain,
            "gain_error": gain_error,
        }

    def share(self, squares: FloatArray) -> tuple[float, float]:
        """Return their sum over the total sum of squares, and that ratio's standard error."""
        share = float(squares.sum() / self._total.sum())
        return share, float(norm(squares - share * self._total) / self._total.sum())
