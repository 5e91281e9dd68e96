"""The default fit and its inverse against another build, such as the last release, with both errors and the one-line methods'.

Usage: bench/run speed PROGRAM FOLDER [PATTERN], where `go run ./bench/accuracy -sizes -save FOLDER` wrote the problems.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Array
from tables import METHODS, Task


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def uvp(images: Array, truth: Array) -> float:
    return float(100 * ((images - truth) ** 2).sum(1).mean() / truth.var(0).sum())


def measure(program: str, problem: Path) -> tuple[float, float, float]:
    """The times of the fit and of an inverse, and the map's error."""
    with tempfile.TemporaryDirectory() as scratch:
        model, moved = Path(scratch, "map"), Path(scratch, "moved.npy")
        fit = seconds(program, "fit", problem / "source.npy", problem / "target.npy", "-o", model)
        inverse = seconds(program, "apply", model, problem / "eval_y.npy", "--inverse", "-o", moved)
        seconds(program, "apply", model, problem / "eval_x.npy", "-o", moved)
        return fit, inverse, uvp(np.load(moved), np.load(problem / "eval_y.npy"))


def main(other: str, folder: str, pattern: str = "") -> None:
    print("| Problem | Fit, s | Speed-up | Inverse's speed-up | No move | Shift | Gaussian | Quantile mapping | Other | Brenier |")
    print("|---" * 10 + "|")
    ratios = []
    for problem in sorted(Path(folder).iterdir(), key=lambda path: list(map(int, re.findall(r"\d+", path.name)))):
        if not re.search(pattern, problem.name):
            continue
        task = Task(problem.name, *(np.load(problem / f"{name}.npy") for name in ("source", "target", "eval_x", "eval_y")))
        baselines = [uvp(method(task), task.new_target) for name, method in METHODS.items() if name != "Brenier"]
        theirs, ours = measure(other, problem), measure("brenier", problem)
        ratios.append([theirs[0] / ours[0], theirs[1] / ours[1], ours[2] / theirs[2]])
        cells = [ours[0], *ratios[-1][:2], *baselines, theirs[2], ours[2]]
        print("|", " | ".join([problem.name, *(f"{cell:.3g}" for cell in cells)]), "|", flush=True)
    fit, inverse, error = np.exp(np.log(ratios).mean(0))
    print(f"\nIn geometric mean the fit is {fit:.1f} times as fast, the inverse {inverse:.1f} times, and the error {error:.2f} times.")


if __name__ == "__main__":
    main(*sys.argv[1:])
