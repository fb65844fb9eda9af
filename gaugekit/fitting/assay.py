"""What was measured: the arguments `link` and `loss`, and the y that goes with them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from reprlib import repr as brief
from typing import Final, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gaugekit._utils.checks import real_array, require_finite, row_weights
from gaugekit._utils.types import BoolArray, FloatArray
from gaugekit.core import links
from gaugekit.core.embedding import offers
from gaugekit.core.protocols import Link
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.likelihoods import Binomial, Gaussian, Likelihood, Multinomial
from gaugekit.models.links import Spline

LinkLike: TypeAlias = Link | Literal["sigmoid", "monotone"] | None
LossName: TypeAlias = Literal["squared", "binomial", "bins"]
MAX_BINS: Final = 64


@dataclass(frozen=True, eq=False)
class Assay:
    """A loss and a link that go together."""

    link: LinkLike
    loss: LossName
    shares: FloatArray | None = None
    """Of each sequence's reads in each bin, (B, n)."""

    def __post_init__(self) -> None:
        if self.loss not in ("squared", "binomial", "bins"):
            raise InvalidInputError(
                Argument("loss"), f' is {brief(self.loss)}; give "squared", "binomial" or "bins".'
            )
        if not (self.link in (None, "sigmoid", "monotone") or offers(self.link, Link)):
            raise InvalidInputError(
                Argument("link"),
                f' is {brief(self.link)}; give "sigmoid", "monotone", or an object with the '
                "methods value and slope.",
            )
        if self.link is not None and self.counts:
            raise InvalidInputError(
                Argument("link"),
                f" is {brief(self.link)}, but the loss {self.loss!r} has a link of its own; leave "
                "it out.",
            )

    @property
    def counts(self) -> bool:
        return self.loss != "squared"

    @property
    def is_linear(self) -> bool:
        return self.link is None and not self.counts

    @property
    def is_named(self) -> bool:
        return self.link is None or isinstance(self.link, str)

    @property
    def fits_link(self) -> bool:
        """Whether the link has parameters to fit."""
        if self.link is None or isinstance(self.link, str):
            return self.loss != "binomial"
        # A spline that is given comes from an earlier fit, and sets the scale of this one.
        return not isinstance(self.link, Spline) and bool(len(links.parameters_of(self.link)))

    def likelihood(self, y: FloatArray, weights: FloatArray) -> Likelihood:
        if self.shares is not None:
            return Multinomial(y, weights, self.shares)
        return (Binomial if self.counts else Gaussian)(y, weights)

    def checked(
        self,
        y: ArrayLike,
        weights: ArrayLike | None,
        errors: object,
        hold: Mapping[str, ArrayLike] | None,
    ) -> tuple[Assay, ArrayLike, ArrayLike | None]:
        """Return the assay, y and the weights. Reads become their mean bin and their number."""
        if not self.counts:
            return self, y, weights
        if errors is not None:
            raise InvalidInputError(
                Argument("errors"),
                f" is given, but under the loss {self.loss!r} the counts tell the noise; leave it "
                "out.",
            )
        require_finite(values := real_array(y, "y").astype(np.float64), "y")
        if self.loss == "binomial":
            _refuse_any("y", values, (values < 0) | (values > 1), _SHARES)
            held = real_array(list(hold.values()) if isinstance(hold, Mapping) else [], "hold")
            _refuse_any(
                "hold",
                held,
                (held <= 0) | (held >= 1),
                "the held value as a probability between 0 and 1, and not 0 or 1 itself",
            )
            return self, y, weights
        if hold is not None:
            raise InvalidInputError(
                Argument("hold"),
                " is given, but reads in bins have no one value to hold a sequence at; leave it "
                "out.",
            )
        if values.ndim != 2 or not 2 <= values.shape[1] <= MAX_BINS:
            raise InvalidInputError(
                Argument("y"),
                f" has shape {values.shape}; give a row for each sequence, with its reads in each "
                f"of 2 to {MAX_BINS} bins.",
            )
        _refuse_any("y", values, values < 0, "a number of reads, 0 or more")
        if not (reads := values.sum(axis=1)).any():
            raise InvalidInputError(Argument("y"), " has no reads; check its columns.")
        shares = np.ascontiguousarray(values.T / np.where(reads, reads, 1))
        mean_bin = np.arange(len(shares)) @ shares
        return replace(self, shares=shares), mean_bin, reads * row_weights(weights, len(reads))


_SHARES = "0 or 1, or a share from 0 to 1 with its trials as weights"


def _refuse_any(name: str, values: FloatArray, wrong: BoolArray, wanted: str) -> None:
    if wrong.any():
        index = np.argwhere(wrong)[0]
        raise InvalidInputError(
            Argument(name), f"{index.tolist()} is {values[tuple(index)]}; give {wanted}."
        )
