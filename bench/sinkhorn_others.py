"""The main job against RegOT and GeomLoss with KeOps, whichever are installed. RegOT needs Python 3.13, and KeOps a C++ compiler."""

import functools
import importlib
import importlib.util
import tempfile
from pathlib import Path

import numpy as np
from harness import GRID, Array, draw, fastest, fit, marginal_error, save

TOLERANCE = 1e-4


def by_regot(x: Array, y: Array, solver: str) -> float:
    """Solves the grid, and returns the worst marginal error. RegOT stops on the L2 error, which is at least the L1 error over √m."""
    solve = getattr(importlib.import_module("regot"), solver)
    cost = np.asfortranarray((x**2).sum(1)[:, None] / 2 - x @ y.T + (y**2).sum(1) / 2)
    a, b = np.full(len(x), 1 / len(x)), np.full(len(y), 1 / len(y))
    plans = (solve(cost, a, b, eps, tol=1.25 * TOLERANCE / len(y) ** 0.5, max_iter=1000).plan for eps in GRID)
    return max(float(np.abs(plan.sum(0) - b).sum()) for plan in plans)


def by_geomloss(x: Array, y: Array, scaling: float) -> list[Array]:
    """The biases for each ε. GeomLoss has no stopping rule: a scaling nearer to 1 takes more steps."""
    torch, geomloss = importlib.import_module("torch"), importlib.import_module("geomloss")
    clouds = [torch.from_numpy(points).float() for points in (x, y)]
    biases = []
    for eps in GRID:
        loss = geomloss.SamplesLoss(blur=eps**0.5, scaling=scaling, debias=False, potentials=True, backend="online")
        dual = loss(*clouds)[1].double().numpy().ravel()
        biases.append((dual - (y**2).sum(1) / 2) / eps)
    return biases


def compare(problem: str, folder: Path) -> None:
    (x, y), (test_x, test_y) = draw(problem, 4096, 8, 0), draw(problem, 16, 8, 1)
    source, target, test_source, test_target = save(folder, x=x, y=y, test_x=test_x, test_y=test_y)
    spec = "sinkhorn:eps=" + ",".join(map(str, GRID))
    ours, _ = fastest(
        lambda: fit(folder, source, target, "--test-source", test_source, "--test-target", test_target, "--candidate", spec), 7
    )
    print(f"{problem}, n=4096, fit: brenier {ours:.3f} s")

    def report(peer: str, seconds: float, error: float) -> None:
        print(f"    {peer}: {seconds:.2f} s, {seconds / ours:.1f}x, with the marginal error {error:.1e}", flush=True)

    x, y = x - x.mean(0), y - y.mean(0)
    if importlib.util.find_spec("regot"):
        for solver in ("sinkhorn_splr", "sinkhorn_lbfgs_dual"):
            report(f"RegOT's {solver}", *fastest(functools.partial(by_regot, x, y, solver), 1))
    if importlib.util.find_spec("pykeops"):
        by_geomloss(x[:99], y[:99], 0.5)  # compiles its kernels
        seconds, biases = fastest(lambda: by_geomloss(x, y, 0.7), 1)
        report("GeomLoss", seconds, max(marginal_error(x, y, eps, bias) for eps, bias in zip(GRID, biases, strict=True)))


if __name__ == "__main__":
    for name in ("quadratic", "tensorised"):
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, Path(scratch))
