"""The contract for gauges, embeddings and distributions, as code.

Call `check_gauge` and `check_embedding`, or give `GAUGE_CHECKS` and `EMBEDDING_CHECKS` to
``pytest.mark.parametrize`` for a test per property. The probes are random and seeded, so large
models are checked too.
"""

from gaugekit.testing.distributions import check_distribution
from gaugekit.testing.embeddings import EMBEDDING_CHECKS, check_embedding
from gaugekit.testing.gauges import GAUGE_CHECKS, check_gauge
from gaugekit.testing.report import ContractError

__all__ = [
    "EMBEDDING_CHECKS",
    "GAUGE_CHECKS",
    "ContractError",
    "check_distribution",
    "check_embedding",
    "check_gauge",
]
