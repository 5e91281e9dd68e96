"""SSNB and exact transport against POT."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import ot
from harness import Array, draw, fastest, fit, save

SPEC = "ssnb:l=0.2,0.5,0.7,0.9:L=0.3,0.5,0.7,0.9,1.3"


def grid(problem: str, folder: Path) -> None:
    (x, y), (test_x, test_y) = draw(problem, 1024, 8, 0), draw(problem, 1024, 8, 1)
    source, target, test_source, test_target = save(folder, x=x, y=y, test_x=test_x, test_y=test_y)
    ours, board = fastest(
        lambda: fit(folder, source, target, "--test-source", test_source, "--test-target", test_target, "--candidate", SPEC), 3
    )
    assert [c["status"] for c in board["candidates"]] == ["ok"] * 11
    theirs, _ = fastest(
        lambda: ot.mapping.nearest_brenier_potential_fit(
            x[:50], y[:50], strongly_convex_constant=0.5, gradient_lipschitz_constant=1.3, its=1
        ),
        1,
    )
    print(f"{problem}: brenier fits and scores 11 pairs at n=1024 in {ours:.2f} s; one POT iteration at n=50 takes {theirs:.2f} s")


def pot_cost(x: Array, y: Array) -> float:
    return float(ot.emd2([], [], ot.dist(x, y), numItermax=10**9))


def exact(folder: Path) -> None:
    for n, m, d in ((1024, 1024, 8), (4096, 4096, 8), (1024, 700, 8), (4096, 3001, 8), (1024, 1024, 2), (4096, 4096, 2), (4096, 4096, 64)):
        x, y = draw("tensorised", n, d, 0)[0], draw("tensorised", m, d, 1)[1]
        x, y = x - x.mean(0), y - y.mean(0)
        ours, output = fastest(functools.partial(subprocess.check_output, ["exact", *save(folder, x=x, y=y)]), 5)
        theirs, cost = fastest(functools.partial(pot_cost, x, y), 2)
        assert np.isclose(float(output), cost, rtol=1e-9), (output, cost)
        print(f"exact OT, {n} x {m}, d={d}: brenier {ours:.3f} s, POT {theirs:.3f} s, the same cost: {theirs / ours:.1f}x", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for problem in ("quadratic", "tensorised"):
            grid(problem, Path(scratch))
        exact(Path(scratch))
