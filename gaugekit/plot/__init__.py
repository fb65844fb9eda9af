"""Pictures of a model. They need the extra ``plot``.

Each function draws on `ax`, or on a new figure, and returns the axes. It takes a `Model` and shows
its parameters in the gauge that it is in; a batch is shown by its mean. Given a `Fit` instead, it
also marks the parameters that the data do not determine, and averages over the measured sequences.
The plots of sites first write any other features as patterns.
"""

from gaugekit._utils.checks import require_extra

require_extra("matplotlib", "plot")

from gaugekit.plot.agreement import differences
from gaugekit.plot.bars import features, groups
from gaugekit.plot.curves import comparison, link
from gaugekit.plot.heatmaps import additive, contacts, couplings, gauges, pairwise
from gaugekit.plot.logos import logo
from gaugekit.plot.report import write_report
from gaugekit.plot.summaries import along_eta, hasse, measured, variance

__all__ = [
    "additive",
    "along_eta",
    "comparison",
    "contacts",
    "couplings",
    "differences",
    "features",
    "gauges",
    "groups",
    "hasse",
    "link",
    "logo",
    "measured",
    "pairwise",
    "variance",
    "write_report",
]
