"""The main job against POT and OTT-JAX: brenier as a whole process, the peers with import and JIT time left out."""

import functools
import json
import tempfile
from pathlib import Path

import numpy as np
from harness import GRID, Array, draw, fastest, fit, marginal_error, save
from safetensors import safe_open
from sinkhorn_peers import SOLVERS, criterion

SPEC = "sinkhorn:eps=" + ",".join(map(str, GRID))


def worst_error(x: Array, y: Array, biases: list[Array]) -> float:
    return max(marginal_error(x, y, eps, bias) for eps, bias in zip(GRID, biases, strict=True))


def time_peers(x: Array, y: Array, tolerance: float) -> tuple[dict[str, float], list[Array]]:
    """Each peer's best time at the tolerance, under the loosest stopping rule that meets it; and one solution."""
    times: dict[str, float] = {}
    for name, solver in SOLVERS.items():
        for slack in (3, 2, 1):
            run = functools.partial(solver, x, y, slack * tolerance)
            if worst_error(x, y, run()) <= tolerance:
                seconds, biases = fastest(run, 2)
                peer = name.removesuffix(", as shipped").split(",")[0]
                times[peer] = min(seconds, times.get(peer, seconds))
                break
    return times, biases


def saved_bias(path: Path) -> Array:
    """A model's biases, which are the same in working and in centred coordinates."""
    with safe_open(path, "numpy") as model:
        assert json.loads(model.metadata()["brenier.tree"])["parts"][3]["kind"] == "sinkhorn"
        bias: Array = model.get_tensor("3.bias")[0]
        return bias


def fitting(problem: str, folder: Path) -> None:
    (x, y), (test_x, test_y) = draw(problem, 4096, 8, 0), draw(problem, 16, 8, 1)
    source, target, test_source, test_target = save(folder, x=x, y=y, test_x=test_x, test_y=test_y)
    arguments = [source, target, "--test-source", test_source, "--test-target", test_target, "--candidate", SPEC, "--tol", "1e-4"]
    ours, _ = fastest(lambda: fit(folder, *arguments), 7)
    fit(folder, *arguments, "--workdir", str(folder))
    x, y = x - x.mean(0), y - y.mean(0)
    error = worst_error(x, y, [saved_bias(folder / f"sinkhorn-eps{eps}.safetensors") for eps in GRID])
    print(f"{problem}, n=4096, fit: brenier {ours:.3f} s, with the marginal error {error:.1e}", flush=True)
    for peer, seconds in time_peers(x, y, 1e-4)[0].items():
        print(f"    {peer}: {seconds:.2f} s, {seconds / ours:.1f}x", flush=True)


def selecting(problem: str, folder: Path) -> None:
    (x, y), (test_x, test_y) = draw(problem, 1024, 8, 0), draw(problem, 1024, 8, 1)
    source, target, test_source, test_target = save(folder, x=x, y=y, test_x=test_x, test_y=test_y)
    arguments = [source, target, "--test-source", test_source, "--test-target", test_target, "--candidate", SPEC]
    ours, board = fastest(lambda: fit(folder, *arguments, "--delta", "1e-3", "--tol", "1e-5"), 7)
    scores = {c["params"]["eps"]: c["score"] for c in board["candidates"]}

    times, biases = time_peers(x - x.mean(0), y - y.mean(0), 1e-5)
    biases = [bias - y @ x.mean(0) / eps for eps, bias in zip(GRID, biases, strict=True)]
    scoring, _ = fastest(lambda: criterion(test_x, test_y, y, biases, 1e-3, 1e-4), 2)
    reference = criterion(test_x, test_y, y, biases, 1e-3, 1e-9)
    miss = np.abs(np.array([scores[eps] for eps in GRID]) - reference).max()
    print(f"{problem}, n=1024, fit and score: brenier {ours:.3f} s, with J off by {miss:.1e}")
    for peer, seconds in times.items():
        print(f"    {peer} {seconds:.2f} s + NumPy {scoring:.2f} s: {(seconds + scoring) / ours:.1f}x", flush=True)


if __name__ == "__main__":
    for problem in ("quadratic", "tensorised"):
        for job in (fitting, selecting):
            with tempfile.TemporaryDirectory() as scratch:
                job(problem, Path(scratch))
