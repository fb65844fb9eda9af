"""All-order models, and the (λ, p) family of gauges."""

from gaugekit_allorder.embedding import all_order, from_landscape
from gaugekit_allorder.gauges import Equitable, Euclidean, Parametric, Trivial

__all__ = ["Equitable", "Euclidean", "Parametric", "Trivial", "all_order", "from_landscape"]
