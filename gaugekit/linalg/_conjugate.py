"""The updates of conjugate gradients, each in one pass over its vectors."""

from gaugekit._utils.jit import kernel
from gaugekit._utils.types import FloatArray


@kernel
def scale_and_dot(weights: FloatArray, r: FloatArray, z: FloatArray) -> float:
    """z = weights · r. Return rᵀz."""
    rho = 0.0
    for j in range(len(r)):
        z[j] = weights[j] * r[j]
        rho += r[j] * z[j]
    return rho


@kernel
def update_direction(p: FloatArray, z: FloatArray, beta: float) -> None:
    """p = z + βp."""
    for j in range(len(p)):
        p[j] = z[j] + beta * p[j]


@kernel
def add_and_dot(q: FloatArray, diagonal: FloatArray, p: FloatArray) -> float:
    """q += diagonal · p. Return pᵀq."""
    curvature = 0.0
    for j in range(len(q)):
        q[j] += diagonal[j] * p[j]
        curvature += p[j] * q[j]
    return curvature


@kernel
def advance(x: FloatArray, r: FloatArray, alpha: float, p: FloatArray, q: FloatArray) -> None:
    """x += αp and r −= αq."""
    for j in range(len(x)):
        x[j] += alpha * p[j]
        r[j] -= alpha * q[j]
