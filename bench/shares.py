"""Samples whose groups differ in share: the options for them, beside the one-line methods and POT's unbalanced Sinkhorn.

Usage: bench/run shares FOLDER [PATTERN] [SEED]. docs/accuracy.md says what FOLDER holds.
"""

import itertools
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import ot
import pandas as pd
import tables
from harness import Array
from scipy.spatial import cKDTree
from scipy.special import softmax

import brenier

SPLITS = 3


@dataclass
class Cells:
    points: Array
    types: Any

    def __getitem__(self, rows: Any) -> Cells:
        return Cells(self.points[rows], self.types[rows])


@dataclass
class Task:
    name: str
    source: Cells
    target: Cells
    new_source: Cells
    new_target: Cells


def read(path: Path) -> Cells:
    frame = pd.read_csv(path)
    return Cells(frame.select_dtypes("number").to_numpy(), frame.cell_type.to_numpy(str))


def split(name: str, source: Cells, target: Cells, rng: np.random.Generator) -> Task:
    """Holds out a random third of each sample."""
    orders = [rng.permutation(len(cells.points)) for cells in (source, target)]
    (x, new_x), (y, new_y) = (np.split(order, [2 * len(order) // 3]) for order in orders)
    return Task(name, source[x], target[y], source[new_x], target[new_y])


def tasks(folder: Path, rng: np.random.Generator) -> Iterator[Task]:
    yield split("HIPC", read(folder / "hipc/donor_a.csv"), read(folder / "hipc/donor_b.csv"), rng)
    control, stimulated = read(folder / "kang_labelled/control.csv"), read(folder / "kang_labelled/stimulated.csv")

    def thinned(cells: Cells, kind: str, share: float) -> Cells:
        return cells[(cells.types != kind) | (rng.random(len(cells.types)) >= share)]

    for short, kind in (("monocytes", "CD14+ Monocytes"), ("CD4 T cells", "CD4 T cells")):
        yield split(f"Kang, 70% of {short} gone", control, thinned(stimulated, kind, 0.7), rng)
        yield split(f"Kang, no {short} in the target", control, thinned(stimulated, kind, 1), rng)
        yield split(f"Kang, no {short} in the source", thinned(control, kind, 1), stimulated, rng)


def measure(task: Task, moved: Array) -> tuple[float, float]:
    """The share of moved cells whose ten nearest target cells vote for their type, and the energy distance type by type.

    Only the types that both samples have count, each by its share of the source.
    """
    fewest, truth, types = 5, task.new_target, task.new_source.types
    shared = [kind for kind in np.unique(types) if min((types == kind).sum(), (truth.types == kind).sum()) >= fewest]
    counted = np.isin(types, shared)
    votes = pd.DataFrame(truth.types[cKDTree(truth.points).query(moved[counted], 10)[1]]).mode(axis=1)[0]
    distances = [tables.energy_distance(moved[types == kind], truth.points[truth.types == kind]) for kind in shared]
    return float(np.mean(votes == types[counted])), float(np.average(distances, weights=[(types == kind).sum() for kind in shared]))


def pot_at_its_best(task: Task) -> Array:
    """The entropic map of the unbalanced plan, at the settings with the least distance on the held-out cells themselves."""
    x, y = task.source.points, task.target.points
    cost, new_cost, results = ot.dist(x, y), ot.dist(task.new_source.points, y), []
    for reg, reg_m in itertools.product(
        np.median(cost) * np.array([0.005, 0.01, 0.02, 0.05, 0.1]), np.median(cost) * np.array([0.01, 0.1, 1, 10])
    ):
        with warnings.catch_warnings(action="ignore"):
            _, log = ot.unbalanced.sinkhorn_knopp_unbalanced(ot.unif(len(x)), ot.unif(len(y)), cost, reg, reg_m, log=True, numItermax=200)
        results.append(softmax(log["logv"] - new_cost / reg, axis=1) @ y)
    best: Array = min(results, key=lambda moved: measure(task, moved)[1])
    return best


def ours(task: Task, unbalanced: bool = False) -> Array:
    model = brenier.TransportMap(unbalanced=unbalanced).fit(task.source.points, task.target.points)
    moved: Array = model.transform(task.new_source.points)
    return moved


def by_label(task: Task) -> Array:
    model = brenier.TransportMap().fit(task.source.points, task.target.points, label=(task.source.types, task.target.types))
    moved: Array = model.transform(task.new_source.points, label=task.new_source.types)
    return moved


def one_line(method: str) -> Callable[[Task], Array]:
    def move(task: Task) -> Array:
        return tables.METHODS[method](
            tables.Task(task.name, task.source.points, task.target.points, task.new_source.points, task.new_target.points)
        )

    return move


METHODS: dict[str, Callable[[Task], Array]] = {
    **{method: one_line(method) for method in ("no move", "shift", "Gaussian", "quantile mapping")},
    "POT, unbalanced": pot_at_its_best,
    "Brenier": ours,
    "--unbalanced": lambda task: ours(task, unbalanced=True),
    "--label": by_label,
}


def main(folder: Path, pattern: str = "", seed: str = "1") -> None:
    """The pattern picks among the texts "TASK: METHOD". Figures are means over SPLITS splits, from the seed on."""
    warnings.simplefilter("ignore", brenier.BrenierWarning)
    print(f"| Data | {' | '.join(METHODS)} |\n|{'---|' * (1 + len(METHODS))}")
    for splits in zip(*(tasks(folder, np.random.default_rng(int(seed) + k)) for k in range(SPLITS)), strict=True):
        cells = []
        for name, method in METHODS.items():
            if re.search(pattern, f"{splits[0].name}: {name}"):
                kept, distance = np.mean([measure(task, method(task)) for task in splits], axis=0)
                cells.append(f"{kept:.2f}; {distance:.3g}")
            else:
                cells.append("")
        print(f"| {splits[0].name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
