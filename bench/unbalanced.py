"""The unbalanced solver against POT's, at 4096 points a side. POT gets the fewest iterations that are as accurate as ours must be.

Usage: bench/run unbalanced
"""

import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import ot
from harness import Array, draw, fastest, save

ROWS, TOLERANCE = 4096, 1e-4


def compare(d: int, eps_share: float, rho_over_eps: float) -> str:
    x, y = (points - points.mean(0) for points in draw("clustered", ROWS, d, 0))
    eps = eps_share * float(x.var(0).sum() + y.var(0).sum())

    def pot(iterations: int) -> Array:
        uniform = ot.unif(ROWS)
        plan = ot.unbalanced.sinkhorn_knopp_unbalanced(
            uniform, uniform, ot.dist(x, y), 2 * eps, 2 * rho_over_eps * eps, numItermax=iterations, stopThr=1e-12
        )
        marginal: Array = plan.sum(0)
        return marginal

    exact = pot(1000)

    def miss(marginal: Array) -> float:
        return float(np.abs(marginal - exact).sum() / exact.sum())

    iterations = 4
    while miss(pot(iterations)) > TOLERANCE:
        iterations += 1 + iterations // 5
    theirs, _ = fastest(lambda: pot(iterations), 3)
    time.sleep(1)  # OpenBLAS keeps its threads spinning for a while
    with tempfile.TemporaryDirectory() as scratch:
        command = ["relaxed", *save(Path(scratch), x=x, y=y), *map(str, (eps, rho_over_eps * eps, TOLERANCE))]
        ours, *marginal = map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
    return f"| {d} | {eps_share} | {rho_over_eps} | {theirs:.3f} | {ours:.3f} | {theirs / ours:.0f} | {miss(np.array(marginal)):.0e} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| d | ε over the variance | ρ/ε | POT, s | Brenier, s | Ratio | Our error |\n|---|---|---|---|---|---|---|")
    for case in ((2, 0.005, 2), (8, 0.02, 2), (8, 0.02, 10), (32, 0.02, 2)):
        print(compare(*case), flush=True)
