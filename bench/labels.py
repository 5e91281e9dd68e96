"""One call with labels, beside quantile mapping for each label: three cytometry batches, and a station month by month.

Usage: bench/run labels FOLDER. docs/accuracy.md says what FOLDER holds.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tables
from harness import Array

import brenier

Labelled = dict[str, tables.Task]


def batches(folder: Path) -> Labelled:
    """Each batch onto the first, whose own aliquots are a batch too."""
    tasks = {task.name: task for task in tables.cytonorm(folder / "cytonorm")}
    some = next(iter(tasks.values()))
    return tasks | {"cytometry 021": tables.Task("cytometry 021", some.target, some.target, some.new_target, some.new_target)}


def months(folder: Path) -> Labelled:
    """Even years against odd ones."""
    frames = [pd.read_csv(folder / f"stations/vancouver_{kind}.csv").dropna() for kind in ("model", "observed")]

    def task(month: int) -> tables.Task:
        chosen = [frame[(frame.year % 2 == parity) & (frame.month == month)] for parity in (0, 1) for frame in frames]
        return tables.Task(str(month), *(frame[["pr", "tasmax"]].to_numpy() for frame in chosen))

    return {str(month): task(month) for month in range(1, 13)}


def compare(name: str, tasks: Labelled, target_has_labels: bool) -> None:
    def joined(side: str) -> tuple[Array, list[str]]:
        parts = {label: getattr(task, side) for label, task in tasks.items()}
        return np.concatenate(list(parts.values())), [label for label, part in parts.items() for _ in part]

    x, x_labels = joined("source")
    y, y_labels = joined("target") if target_has_labels else (next(iter(tasks.values())).target, None)
    start = time.perf_counter()
    labelled = brenier.TransportMap().fit(x, y, label=(x_labels, y_labels))
    seconds = time.perf_counter() - start
    plain = brenier.TransportMap().fit(x, y)
    methods = {f"{method}, for each label": move for method, move in tables.METHODS.items() if method != "Brenier"}
    methods["Brenier, with no labels"] = lambda task: plain.transform(task.new_source)
    methods[f"Brenier, with labels ({seconds:.0f} s)"] = lambda task: labelled.transform(task.new_source, to=task.name)
    for method, move in methods.items():
        # The reference batch's validation aliquot is what the others are judged by, so it is not judged itself.
        judged = [task for task in tasks.values() if task.new_source is not task.new_target]
        impossible, zeros, columns, joint, _ = np.mean([list(map(float, tables.measure(task, move(task)))) for task in judged], axis=0)
        print(f"| {name} | {method} | {impossible:.1f} | {zeros:.1f} | {columns:.4f} | {joint:.3g} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", brenier.BrenierWarning)
    print("| Data | Method | Impossible | Zeros | Columns | Joint |\n|---|---|---|---|---|---|")
    compare("three batches", batches(Path(sys.argv[1])), target_has_labels=False)
    compare("station by month", months(Path(sys.argv[1])), target_has_labels=True)
