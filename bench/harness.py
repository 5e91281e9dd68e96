"""What the benchmarks share: problems, timing, and running brenier as a whole process."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

Array = NDArray[np.floating[Any]]

GRID = (0.5, 0.1, 0.05, 0.01, 0.005)  # the paper's ε


def draw(problem: str, n: int, d: int, seed: int) -> tuple[Array, Array]:
    """Unpaired samples of one of the paper's problems, or a clustered one. The seed changes the samples, not the map."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    x, u = rng.random((n, d)), rng.random((n, d))
    if problem == "quadratic":
        axes = np.linalg.qr(fixed.normal(size=(d, d)))[0]
        return x, u @ (axes * fixed.uniform(0.25, 1.25, d)) @ axes.T + fixed.normal(size=d)
    if problem == "tensorised":
        return x, u + 1 / (6 - np.cos(6 * np.pi * u)) - 0.2
    if problem == "clustered":
        centres = fixed.normal(size=(6, d)) / np.sqrt(d)
        return x, 0.3 * u + softmax(20 * (u - 0.5) @ centres.T, axis=1) @ centres / 2
    raise ValueError(problem)


def marginal_error(x: Array, y: Array, eps: float, bias: Array) -> float:
    """The L1 error of the target marginal once the source marginal is exact, in float64."""
    return float(np.abs(softmax(x @ y.T / eps + bias, axis=1).mean(0) - 1 / len(y)).sum())


def fastest[T](work: Callable[[], T], repeats: int) -> tuple[float, T]:
    """The least wall time over several runs, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def save(folder: Path, **arrays: Array) -> list[str]:
    """Writes each array as NAME.npy and returns the paths."""
    for name, array in arrays.items():
        np.save(folder / name, array)
    return [str(folder / f"{name}.npy") for name in arrays]


def fit(folder: Path, *arguments: str) -> dict[str, Any]:
    """Runs `brenier fit`, saving folder/map.safetensors, and returns the leaderboard."""
    command = ["brenier", "fit", "--json", "-o", str(folder / "map.safetensors"), *arguments]
    board: dict[str, Any] = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return board
