"""The default fit on real tables, beside the one-line methods, on rows that none was fitted on.

Usage: bench/run tables FOLDER [PATTERN]. docs/accuracy.md says what FOLDER holds.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
from harness import Array, fit, save
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

SEED = 7


@dataclass
class Task:
    name: str
    source: Array
    target: Array
    new_source: Array
    new_target: Array
    flags: tuple[str, ...] = ()


def climate(folder: Path) -> Iterator[Task]:
    tables = [
        pd.read_csv(folder / f"{model}_{period}.csv").to_numpy() for period in ("calibration", "validation") for model in ("gcm", "rcm")
    ]
    yield Task("climate", *tables)
    yield replace(Task("climate, standardized", *tables), flags=("--standardize",))


def stations(folder: Path) -> Iterator[Task]:
    """Even years against odd ones."""
    frames = [pd.read_csv(folder / f"vancouver_{kind}.csv").dropna() for kind in ("model", "observed")]
    yield Task("station", *(frame.loc[frame.year % 2 == parity, ["pr", "tasmax"]].to_numpy() for parity in (0, 1) for frame in frames))


def cytonorm(folder: Path) -> Iterator[Task]:
    """Two batches onto the first, fitted on the reference aliquots and tried on the others."""
    markers = (folder / "markers.txt").read_text().split()

    def read(batch: str, aliquot: int) -> Array:
        data = flowio.FlowData(str(folder / f"Gates_PTLG{batch}_Unstim_Control_{aliquot}.fcs"))
        events = np.reshape(data.events, (-1, data.channel_count)).astype(np.float64)
        return np.arcsinh(events[:, [data.pnn_labels.index(marker) for marker in markers]] / 5)

    for batch in ("028", "034"):
        yield Task(f"cytometry {batch}", read(batch, 1), read("021", 1), read(batch, 2), read("021", 2))


def kang_labelled(folder: Path) -> Iterator[Task]:
    """A random two thirds of the cells against the rest."""
    cells = anndata.read_h5ad(folder / "cells.h5ad")
    genes, rng = cells.X.toarray().astype(np.float64), np.random.default_rng(SEED)
    source, target = (rng.permutation(genes[(cells.obs.condition == "stim").to_numpy() == stimulated]) for stimulated in (False, True))
    n, m = 2 * len(source) // 3, 2 * len(target) // 3
    yield Task("genes", source[:n], target[:m], source[n:], target[m:])


def by_command(task: Task, *arguments: str) -> Array:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, target, new = save(folder, x=task.source, y=task.target, z=task.new_source)
        fit(folder, source, target, *task.flags, *arguments)
        moved = folder / "moved.npy"
        subprocess.run(["brenier", "apply", folder / "map.safetensors", new, "-o", moved], check=True, capture_output=True)
        images: Array = np.load(moved)
        return images


def quantile_mapping(task: Task) -> Array:
    """Each value goes to the target's quantile at its rank, which for a tie is the middle one."""
    columns = []
    for source, target, new in zip(np.sort(task.source, 0).T, task.target.T, task.new_source.T, strict=True):
        ranks = (np.searchsorted(source, new, "left") + np.searchsorted(source, new, "right")) / (2 * len(source))
        columns.append(np.quantile(target, ranks))
    return np.stack(columns, 1)


METHODS: dict[str, Callable[[Task], Array]] = {
    "no move": lambda task: task.new_source,
    "shift": lambda task: task.new_source + task.target.mean(0) - task.source.mean(0),
    "Gaussian": lambda task: by_command(task, "--candidate", "gaussian:covariance=full"),
    "quantile mapping": quantile_mapping,
    "Brenier": by_command,
}


def energy_distance(a: Array, b: Array) -> float:
    def within(points: Array) -> float:
        return float(cdist(points, points).sum() / (len(points) * (len(points) - 1)))

    return float(2 * cdist(a, b).mean() - within(a) - within(b))


def measure(task: Task, moved: Array) -> list[str]:
    truth, spread = task.new_target, task.target.std(0)
    varies = spread > 0
    negative = moved[:, np.minimum(task.target.min(0), truth.min(0)) >= 0] < 0
    has_zeros = (task.target == 0).mean(0) > 0.01
    zeros = np.abs((moved == 0).mean(0) - (truth == 0).mean(0))[has_zeros]
    columns = [wasserstein_distance(moved[:, k], truth[:, k]) / spread[k] for k in np.flatnonzero(varies)]
    scale = np.where(varies, spread, 1) if task.flags else 1
    responding = np.argsort(-np.abs(task.target.mean(0) - task.source.mean(0)))[:50]
    return [
        f"{100 * negative.any(1).mean():.1f}",
        f"{100 * zeros.mean():.1f}",
        f"{np.mean(columns):.4f}",
        f"{energy_distance(moved / scale, truth / scale):.3g}",
        f"{np.mean(moved.var(0)[responding] / truth.var(0)[responding]):.2f}",
    ]


def main(folder: Path, pattern: str = "") -> None:
    print("| Data | Method | Impossible rows, % | Zeros, points off | Column distance | Energy distance | Variance ratio | Seconds |")
    print("|---|---|---|---|---|---|---|---|")
    for tasks in (climate, stations, cytonorm, kang_labelled):
        for task in tasks(folder / tasks.__name__):
            for name, method in METHODS.items() if re.search(pattern, task.name) else ():
                start = time.perf_counter()
                moved = method(task)
                seconds = time.perf_counter() - start
                print("|", " | ".join([task.name, name, *measure(task, moved), f"{seconds:.1f}"]), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
