"""Two fits, parameter by parameter."""

from __future__ import annotations

import numpy as np

from gaugekit._utils.deferred import pd
from gaugekit._utils.types import BoolArray, FloatArray
from gaugekit.errors import Argument, InvalidInputError
from gaugekit.fitting.result import Fit
from gaugekit.models.arithmetic import require_one_space, same_features
from gaugekit.models.frames import parameter_frame


def differences(first: Fit[float], second: Fit[float]) -> pd.DataFrame:
    """Return how each parameter differs between two fits to independent measurements.

    Parameters
    ----------
    first, second
        Fits of one embedding, in one gauge.

    Returns
    -------
    DataFrame
        The columns of `Model.to_frame` with the values ``first`` and ``second``, their
        ``difference`` (first − second), its ``standard_error``, their ratio ``z``, and whether both
        are ``determined``. Parameters that the gauge sets to 0 are left out.
    """
    for name, fit in ("first", first), ("second", second):
        if not isinstance(fit, Fit) or fit.model.theta.ndim > 1:
            raise InvalidInputError(
                Argument(name),
                f" is {fit!r}; give the Fit of one phenotype. Models are subtracted with −.",
            )
    one, other = first.model, second.model
    require_one_space(one.embedding, other.embedding)
    if not same_features(one.embedding, other.embedding):
        raise InvalidInputError(
            f"The fits are of {one.embedding!r} and {other.embedding!r}; fit both with one of them."
        )
    if (one.link is None) != (other.link is None):
        raise InvalidInputError("Only one fit has a link, so their scales differ; fit both alike.")
    probe = second._fix(np.random.default_rng(0).standard_normal(len(one.theta)))
    if (
        one.gauge is None
        or other.gauge is None
        or not one.gauge.projection(one.embedding).contains(probe)
    ):
        raise InvalidInputError(
            f"The fits' gauges are {one.gauge!r} and {other.gauge!r}, so their parameters do not "
            "compare; put both in one, as by second.fix(first.gauge)."
        )
    change = one.theta - other.theta
    errors = np.hypot(*(f.standard_errors() for f in (first, second)))
    columns: dict[str, FloatArray | BoolArray] = {
        "first": one.theta,
        "second": other.theta,
        "difference": change,
        "standard_error": errors,
        "z": change / np.where(errors, errors, np.nan),
        "determined": first.determined & second.determined,
    }
    return parameter_frame(one.embedding, columns)[first.free]
