"""Fitting."""

import numpy as np
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_hierarchical import ZeroSum


@pytest.mark.parametrize("beta", [0, 0.5])
def test_the_fit_is_ridge_with_a_free_constant(embedding, beta, rng):
    codes, y, w = SPACE.sample(15, rng=rng), rng.normal(size=15), rng.random(15)
    X = brute.design(embedding, codes)
    penalty = np.diag(brute.orders(embedding) > 0) * (beta or 1e-8)
    theta = np.linalg.solve(X.T * w @ X + penalty, X.T @ (w * y))
    fit = gk.fit(embedding, codes, y, gauge=ZeroSum(), beta=beta, weights=w)
    close(fit.model.theta, ZeroSum().projection(embedding).fix(theta), 1e-5)
