"""A user's code, with its types asserted."""

from collections.abc import Callable, Sequence
from typing import assert_type

import dask.array as da
import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import LinearOperator

import gaugekit as gk
from gaugekit_allorder import Parametric, all_order
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise


class Length:
    """An embedding that inherits from nothing."""

    space = gk.SequenceSpace(gk.DNA, 3)
    n_features = 1

    def design(self, batch: gk.Sequences) -> "csr_array[np.float64]":
        return csr_array(np.ones((len(self.space.encode(batch)), 1)))


class Least:
    """A gauge that inherits from nothing."""

    def projection(self, features: gk.Embedding) -> gk.Projection:
        return gk.MetricGauge(np.ones(features.n_features)).projection(features)


def stays_lazy(projection: gk.Projection, theta: da.Array) -> None:
    assert_type(projection.fix(theta), da.Array)


space = gk.SequenceSpace(gk.PROTEIN, positions=[39, 40])
model = gk.fit(pairwise(space), ["VD", "AC"], [0.0, 1.0], gauge=ZeroSum(), beta=1).model
assert_type(model, gk.Model[float])
fit = gk.fit(pairwise(space), ["VD"], [1.0], gauge=ZeroSum(), errors=[0.1], hold={"AC": 0.0})
assert_type(gk.variance_components(fit).total, float)
assert_type(gk.order_component(fit, 1), gk.Model[float])
pattern = {39: "V"}
local = model.fix(Hierarchical(space.region({40: ["L", "F"]}))).fix(Parametric({39: 1, 40: 2.5}))
assert_type(local.coefficient(pattern), float)
assert_type(local.predict(np.zeros((1, 2), np.int8)), gk.FloatArray)
assert_type(local.to_frame(), pd.DataFrame)
assert_type(gk.variance_components(local).total, float)

batch = gk.Model[gk.FloatArray](all_order(space), np.zeros((441, 2)))
assert_type(batch.fix(Least()).coefficient({}), gk.FloatArray)
assert_type(gk.variance_components(batch).by_site[39], gk.FloatArray)

assert_type(Least().projection(Length()).P, LinearOperator[np.float64])
assert_type(gk.freedom_space(Length()).basis, csc_array[np.float64])
assert_type(gk.linalg.null_space(csr_array(np.eye(2))).rank, int)
assert_type(Least().projection(Length()).fix(np.ones(1)), gk.FloatArray)
assert_type(gk.orders.is_subset(pattern, {}), bool)
assert_type(gk.registry.gauges(), list[str])
assert_type(gk.registry.gauge("zero-sum"), Callable[..., gk.Gauge])
gk.testing.check_gauge(Least(), gk.FunctionEmbedding(space, lambda codes: codes == 0))

codes = space.sample(3, rng=0)
assert_type(codes, gk.IntArray)
both = gk.concatenate(pairwise(space), gk.select(all_order(space), [0]))
assert_type(both.feature_name(0), str)
assert_type(both.feature_orders(), gk.IntArray | None)
assert_type(gk.fit(both, codes, [[0.0, 1.0]] * 3, gauge=Least()), gk.Fit[gk.FloatArray])
table: np.ndarray[tuple[int, int], np.dtype[np.float64]] = np.zeros((3, 2))
assert_type(gk.fit(both, codes, table, gauge=Least()), gk.Fit[gk.FloatArray])
assert_type(gk.fit(both, codes, pd.DataFrame({"a": [0]}), gauge=Least()), gk.Fit[gk.FloatArray])
assert_type(gk.fit(both, codes, np.zeros(3), gauge=Least()).r_squared, float)
assert_type(gk.fit(both, codes, pd.Series([0.0, 1, 2]), gauge=Least()).r_squared, float)
r_squared: float = gk.fit(both, codes, local.predict(codes), gauge=Least()).r_squared


class Twins:
    """A distribution that inherits from nothing."""

    def marginal(self, sites: Sequence[int]) -> gk.FloatArray:
        return np.eye(20) / 20 if len(sites) == 2 else np.full(20, 1 / 20)


def averaged(p: gk.DistributionLike, matrix: gk.MatrixLike) -> gk.Rows:
    assert_type(gk.conditional_mean(model.fix(Hierarchical(Twins())), pattern, p), float)
    return gk.MatrixEmbedding(matrix).matrix
