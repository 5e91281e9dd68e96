"""The paper's ε grid in POT and OTT-JAX, and its criterion in NumPy, each as fast as we could make it.

Every solver takes centred samples and returns, for each ε, the biases h of f(x) = ε·log Σ exp(x·y/ε + h).
"""

import functools
import importlib
import warnings
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import ot
from harness import GRID, Array
from ott.geometry import geometry, pointcloud
from ott.problems.linear import linear_problem
from ott.solvers.linear import acceleration, sinkhorn

# OTT-JAX 0.6 needs this for batched point clouds, and later JAX no longer exports it.
vars(jax.interpreters.batching).setdefault("is_vmappable", importlib.import_module("jax._src.interpreters.batching").is_vmappable)

Solver = Callable[[Array, Array, float], list[Array]]


def pot(x: Array, y: Array, tolerance: float, dtype: type, grid: tuple[float, ...] = GRID) -> list[Array]:
    """Kernel-space Sinkhorn, POT's fastest, with the previous dual absorbed into the cost as a warm start."""
    x, y = x.astype(dtype), y.astype(dtype)
    cost = ot.dist(x, y) / 2
    a, b = ot.unif(len(x), type_as=x), ot.unif(len(y), type_as=y)
    dual, biases = np.zeros(len(y)), []
    for eps in grid:
        reduced = cost - dual.astype(dtype)
        reduced -= reduced.min(axis=1, keepdims=True)
        np.minimum(reduced, 60 * eps, out=reduced)  # subnormal kernel entries are slow
        with warnings.catch_warnings(action="ignore"):
            # POT stops on the L2 error, which is at least the L1 error over √m.
            _, log = ot.sinkhorn(a, b, reduced, eps, stopThr=1.25 * tolerance / len(y) ** 0.5, numItermax=5000, log=True)
        dual = dual + eps * np.log(log["v"])
        biases.append((dual - (y**2).sum(1) / 2) / eps)
    return biases


def pot_as_shipped(x: Array, y: Array, tolerance: float) -> list[Array]:
    """The same solver in float32, called once for each ε with no help."""
    x, y = x.astype(np.float32), y.astype(np.float32)
    cost = ot.dist(x, y) / 2
    a, b = np.full(len(x), 1 / len(x), np.float32), np.full(len(y), 1 / len(y), np.float32)
    with warnings.catch_warnings(action="ignore"):
        logs = [ot.sinkhorn(a, b, cost, eps, stopThr=1.25 * tolerance / len(y) ** 0.5, numItermax=5000, log=True)[1] for eps in GRID]
    return [np.log(log["v"]) - (y**2).sum(1) / (2 * eps) for eps, log in zip(GRID, logs, strict=True)]


@functools.partial(jax.jit, static_argnames=("tolerance", "momentum", "stored", "batch"))
def ott_step(x: Any, y: Any, eps: Any, start: Any, tolerance: float, momentum: float, stored: bool, batch: int | None) -> Any:
    cloud = pointcloud.PointCloud(x, y, epsilon=2 * eps, batch_size=batch)
    geom = geometry.Geometry(cloud.cost_matrix, epsilon=2 * eps) if stored else cloud
    # Zero asks for OTT-JAX's adaptive momentum.
    rule = acceleration.Momentum(value=momentum) if momentum else acceleration.Momentum(start=10)
    solver = sinkhorn.Sinkhorn(threshold=tolerance, momentum=rule, inner_iterations=5, max_iterations=5000)
    out = solver(linear_problem.LinearProblem(geom), init=start)
    return out.f, out.g


def ott(
    x: Array, y: Array, tolerance: float, momentum: float, stored: bool, grid: tuple[float, ...] = GRID, batch: int | None = None
) -> list[Array]:
    """Log-domain Sinkhorn in float32, warm-started down the grid."""
    x, y = x.astype(np.float32), y.astype(np.float32)
    duals, biases = (np.zeros(len(x), np.float32), np.zeros(len(y), np.float32)), []
    for eps in grid:
        duals = ott_step(x, y, eps, duals, tolerance, momentum, stored, batch)
        biases.append((np.asarray(duals[1], np.float64) - (y**2).sum(1)) / (2 * eps))
    return biases


SOLVERS: dict[str, Solver] = {
    "POT, as shipped": pot_as_shipped,
    "POT with our warm start, float32": functools.partial(pot, dtype=np.float32),
    "POT with our warm start, float64": functools.partial(pot, dtype=np.float64),
    "OTT-JAX, momentum 1.5": functools.partial(ott, momentum=1.5, stored=False),
    "OTT-JAX, momentum 1.7": functools.partial(ott, momentum=1.7, stored=False),
    "OTT-JAX, adaptive momentum": functools.partial(ott, momentum=0, stored=False),
    "OTT-JAX, momentum 1.5, stored cost": functools.partial(ott, momentum=1.5, stored=True),
}


def criterion(
    x: Array, y: Array, support: Array, biases: list[Array], delta: float, gap: float, grid: tuple[float, ...] = GRID
) -> list[float]:
    """J of each potential plus δ|x|²/2, by batched Newton with a line search, warm-started down the grid."""
    d = x.shape[1]
    products = (support[:, :, None] * support[:, None, :]).reshape(-1, d * d)

    def evaluate(z: Array, eps: float, bias: Array) -> tuple[Array, Array]:
        weights = z @ (support.T / eps)
        weights += bias
        top = weights.max(1)
        weights -= top[:, None]
        np.exp(np.maximum(weights, -60, out=weights), out=weights)
        total = weights.sum(1)
        weights /= total[:, None]
        return eps * (top + np.log(total)) + delta * (z**2).sum(1) / 2, weights

    z, scores = y - y.mean(0) + x.mean(0), []
    for eps, bias in zip(grid, biases, strict=True):
        value, weights = evaluate(z, eps, bias)
        active, length = np.arange(len(y)), np.ones(len(y))
        for _ in range(500):
            mean = weights @ support
            residual = mean + delta * z[active] - y[active]
            keep = (residual**2).sum(1) / (2 * delta) > gap
            active, weights, mean, residual = active[keep], weights[keep], mean[keep], residual[keep]
            if not len(active):
                break
            covariance = (weights @ products).reshape(-1, d, d) - mean[:, :, None] * mean[:, None, :]
            step = -np.linalg.solve(covariance / eps + delta * np.eye(d), residual[:, :, None])[:, :, 0]
            length[active] = np.minimum(1, 4 * length[active])
            searching = np.arange(len(active))
            while len(searching):
                rows = active[searching]
                move = length[rows, None] * step[searching]
                new_value, new_weights = evaluate(z[rows] + move, eps, bias)
                rise = new_value - value[rows] - (move * y[rows]).sum(1)
                good = rise <= 1e-4 * (move * residual[searching]).sum(1) + 1e-12
                z[rows[good]] += move[good]
                value[rows[good]], weights[searching[good]] = new_value[good], new_weights[good]
                length[rows[~good]] /= 4
                searching = searching[~good]
        scores.append(float(evaluate(x, eps, bias)[0].mean() + ((z * y).sum(1) - value).mean()))
    return scores
