"""A projection and its metric under PyTorch's autograd. This module needs PyTorch."""

from __future__ import annotations

from typing import Any

import torch

from gaugekit._utils.checks import parameters
from gaugekit._utils.types import Map
from gaugekit.core.projection import Projection, require_projection

__all__ = ["fix", "penalty"]


class _Linear(torch.autograd.Function):  # type: ignore[misc]
    """A linear map, whose gradient is its transpose."""

    @staticmethod
    def forward(ctx: Any, theta: torch.Tensor, maps: tuple[Map, Map], size: int) -> torch.Tensor:
        ctx.maps, ctx.size = maps, size
        array = theta.detach().to("cpu", torch.promote_types(theta.dtype, torch.float32)).numpy()
        return torch.from_numpy(maps[0](parameters(array, size))).to(theta)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _linear(gradient, ctx.maps[::-1], ctx.size), None, None


@torch.compiler.disable  # type: ignore[untyped-decorator]  # it cannot trace into our kernels
def _linear(theta: torch.Tensor, maps: tuple[Map, Map], size: int) -> torch.Tensor:
    return _Linear.apply(theta, maps, size)


def fix(projection: Projection, theta: torch.Tensor) -> torch.Tensor:
    """Return Pθ, which can be differentiated. It is computed on the CPU.

    Parameters
    ----------
    projection
        From ``gauge.projection(embedding)``.
    theta
        (M,), or (M, k) for a batch.

    Returns
    -------
    Tensor
    """
    size = require_projection(projection).embedding.n_features
    return _linear(theta, (projection.apply, projection.transpose), size)


def penalty(projection: Projection, theta: torch.Tensor) -> torch.Tensor:
    """Return θᵀΛθ. Added to any loss of the predictions, it puts the minimum in the gauge.

    Parameters
    ----------
    projection
        From ``gauge.projection(embedding)``.
    theta
        (M,), or (M, k) for a batch, whose penalties are summed.

    Returns
    -------
    Tensor
    """
    size = require_projection(projection).embedding.n_features
    return (theta * _linear(theta, (projection.apply_metric,) * 2, size)).sum()
