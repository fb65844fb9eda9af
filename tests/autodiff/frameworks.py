"""The wrappers for PyTorch and JAX. `tox -e autodiff` runs these, since both are large."""

import re
from functools import partial
from pathlib import Path

import jax
import jax.test_util
import numpy as np
import pytest
import torch

import gaugekit as gk
import gaugekit.jax
import gaugekit.torch
from gaugekit_allorder import Parametric, all_order
from gaugekit_features import kmers
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise

SPACE = gk.SequenceSpace.per_site(["AC", "ACGT", "XYZ"])
P = [[0.3, 0.7], [0.1, 0.2, 0.3, 0.4], [0.5, 0.3, 0.2]]
PROJECTIONS = [
    Hierarchical(P).projection(pairwise(SPACE)),
    Parametric(2, P).projection(all_order(SPACE)),
    gk.PinnedGauge().projection(pairwise(SPACE)),
    ZeroSum().projection(kmers(gk.SequenceSpace(gk.DNA, 6), 2)),
]
close = partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4)
jax.config.update("jax_enable_x64", True)


@pytest.fixture(params=PROJECTIONS)
def projection(request):
    return request.param


@pytest.fixture(params=[(), (2,)])
def theta(projection, request, rng):
    return rng.normal(size=(projection.embedding.n_features, *request.param))


def gradient(projection, theta):
    """Return that of Σ sin(Pθ) + θᵀΛθ."""
    return projection.P.T @ np.cos(projection.fix(theta)) + 2 * (projection.metric() @ theta)


def test_pytorch_agrees_with_finite_differences(projection, theta):
    x = torch.tensor(theta, requires_grad=True)
    close(gaugekit.torch.fix(projection, x).detach(), projection.fix(theta))
    for function in gaugekit.torch.fix, gaugekit.torch.penalty:
        assert torch.autograd.gradcheck(partial(function, projection), x)
        assert torch.autograd.gradgradcheck(partial(function, projection), x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_pytorch_compiles(projection, theta, dtype):
    @torch.compile(backend="aot_eager")
    def loss(x):
        return gaugekit.torch.fix(projection, x).sin().sum() + gaugekit.torch.penalty(projection, x)

    torch.compiler.reset()
    loss(x := torch.tensor(theta, dtype=dtype, requires_grad=True)).backward()
    close(x.grad, gradient(projection, theta))


def test_jax_agrees_with_finite_differences(projection, theta):
    close(gaugekit.jax.fix(projection, theta), projection.fix(theta))
    for function in gaugekit.jax.fix, gaugekit.jax.penalty:
        jax.test_util.check_grads(jax.jit(partial(function, projection)), (theta,), 2, ["rev"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_jax_compiles_and_maps(projection, theta, dtype):
    def loss(x):
        return jax.numpy.sin(gaugekit.jax.fix(projection, x)).sum() + gaugekit.jax.penalty(
            projection, x
        )

    found = jax.jit(jax.vmap(jax.grad(loss)))(np.stack([theta, -theta]).astype(dtype))
    assert found.dtype == dtype
    close(found, [gradient(projection, theta), gradient(projection, -theta)])


@pytest.mark.parametrize(
    ("module", "ones"), [(gaugekit.torch, torch.ones), (gaugekit.jax, np.ones)]
)
def test_bad_input_is_refused(module, ones):
    with pytest.raises(gk.InvalidInputError, match="theta has shape"):
        module.fix(PROJECTIONS[0], ones(5))
    with pytest.raises(gk.InvalidInputError, match=r"gauge.projection\(embedding\)"):
        module.penalty(ZeroSum(), ones(5))


def test_the_guide_trains_into_the_gauge():
    page = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    assert sum("assert" in block for block in blocks) == 2
    exec("\n".join(blocks), {})
