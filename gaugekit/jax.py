"""A projection and its metric under JAX's `grad`, `jit` and `vmap`. This module needs JAX."""

from __future__ import annotations

from functools import partial

import jax
import numpy as np

from gaugekit._utils.checks import real_array, require_shape
from gaugekit._utils.types import FloatArray, Map
from gaugekit.core.projection import Projection, require_projection

__all__ = ["fix", "penalty"]


def _on_host(function: Map, theta: jax.Array) -> FloatArray:
    return function(real_array(np.asarray(theta), "theta")).astype(theta.dtype)


def _call(maps: tuple[Map, Map], theta: jax.Array) -> jax.Array:
    like = jax.ShapeDtypeStruct(theta.shape, theta.dtype)
    return jax.pure_callback(partial(_on_host, maps[0]), like, theta, vmap_method="sequential")


# A linear map, whose gradient is its transpose.
_linear = jax.custom_vjp(_call, nondiff_argnums=(0,))
_linear.defvjp(
    lambda maps, theta: (_linear(maps, theta), None),
    lambda maps, _, gradient: (_linear(maps[::-1], gradient),),
)


def _checked(projection: Projection, theta: jax.Array) -> jax.Array:
    theta = jax.numpy.asarray(theta) * 1.0
    require_shape(theta.shape, require_projection(projection).embedding.n_features, "theta")
    return theta


def fix(projection: Projection, theta: jax.Array) -> jax.Array:
    """Return Pθ, which can be differentiated in reverse mode. It is computed on the CPU.

    Parameters
    ----------
    projection
        From ``gauge.projection(embedding)``.
    theta
        (M,), or (M, k) for a batch.

    Returns
    -------
    Array
    """
    theta = _checked(projection, theta)
    return _linear((projection.apply, projection.transpose), theta)


def penalty(projection: Projection, theta: jax.Array) -> jax.Array:
    """Return θᵀΛθ. Added to any loss of the predictions, it puts the minimum in the gauge.

    Parameters
    ----------
    projection
        From ``gauge.projection(embedding)``.
    theta
        (M,), or (M, k) for a batch, whose penalties are summed.

    Returns
    -------
    Array
    """
    theta = _checked(projection, theta)
    return (theta * _linear((projection.apply_metric,) * 2, theta)).sum()
