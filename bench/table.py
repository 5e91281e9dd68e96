"""Every family and operation, through Go, Python and the command line, beside the fastest peer.

Usage: bench/run table [PATTERN]. GODEBUG=cpu.avx512f=off selects our AVX2 kernels, and adding cpu.avx2=off the portable ones.
"""

import functools
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet
import scipy.io
import table_peers as peers
from harness import GRID, draw, fastest, save
from PIL import Image
from table_peers import Peers

import brenier

PATTERN = sys.argv[1] if len(sys.argv) > 1 else "^(?!.*50000×50000)"  # that row's peer takes many minutes


def best(work: Callable[[], Any]) -> float:
    """The least of several times, or one time if that is long."""
    first, _ = fastest(work, 1)
    return first if first > 4 else min(first, fastest(work, 2 if first > 0.5 else 5)[0])


def report(name: str, go: float | None, python: float | None, command: list[str], rivals: Peers) -> None:
    shell = best(lambda: subprocess.run(["brenier", *command], check=True, capture_output=True))
    cells = [f"{1000 * t:,.1f}" if t else "" for t in (go, python, shell)]
    if rivals:
        seconds, rival = min((best(work), rival) for rival, work in rivals.items())
        cells += [f"{1000 * seconds:,.1f} {rival}", " / ".join(f"{seconds / t:.1f}" for t in (go, python, shell) if t)]
    print("| " + " | ".join([name, *cells, "", ""][:6]) + " |", flush=True)


def row(name: str, library: list[str], work: Callable[[], Any], command: list[str], rivals: Callable[[], Peers] = dict) -> None:
    if re.search(PATTERN, name):
        python = best(work)
        report(name, float(subprocess.check_output(["library", "1" if python > 1 else "5", *library])), python, command, rivals())


def family(folder: Path, spec: str, problem: str, n: int, m: int, d: int, queries: int, operations: str) -> None:
    """Rows for fitting n×m points, and for using the model on so many queries. The fit's 16 test rows cost next to nothing."""
    kind, model_path = spec.split(":")[0], str(folder / "map")
    grid = tuple(map(float, spec.partition("eps=")[2].split(","))) if kind == "sinkhorn" else ()
    detail = f"{n}×{m}, d={d}, {problem}" + (f", ε={grid[0]}" if len(grid) == 1 else ", five ε" if grid else "")
    names = {operation: f"{kind} {operation} {queries} rows, {detail}" for operation in operations.split()} | {
        "fit": f"{kind} fit {detail}"
    }
    if not any(re.search(PATTERN, name) for name in names.values()):
        return
    x, y, (new_x, new_y) = draw(problem, n, d, 0)[0], draw(problem, m, d, 1)[1], draw(problem, queries, d, 2)
    files = save(folder, x=x, y=y, test_x=new_x[:16], test_y=new_y[:16], new_x=new_x, new_y=new_y)
    model = brenier.TransportMap(spec)
    fit = functools.partial(model.fit, x, y, test_source=new_x[:16], test_target=new_y[:16])
    rivals: dict[str, Callable[[], Peers]] = {
        "gaussian fit": lambda: peers.gaussian_fit(x, y),
        "gaussian apply": lambda: peers.gaussian_apply(new_x),
        "gaussian inverse": lambda: peers.gaussian_apply(new_y),
        "sinkhorn fit": lambda: peers.sinkhorn_fit(x, y, grid),
        "sinkhorn apply": lambda: peers.sinkhorn_apply(new_x, y, grid[0]),
        "sinkhorn score": lambda: peers.sinkhorn_conjugates(x, y, new_x, new_y, grid[0]),
        "quantile fit": lambda: peers.quantile_fit(x, y),
        "quantile apply": lambda: peers.quantile_apply(x, y, new_x),
        "icnn apply": lambda: peers.network_apply(new_x),
    }
    fit_command = ["fit", *files[:2], "--test-source", files[2], "--test-target", files[3], "--candidate", spec, "-o", model_path]
    row(names["fit"], ["fit", *files[:4], spec], fit, fit_command, rivals.get(f"{kind} fit", dict))
    (model if hasattr(model, "selected_") else fit()).save(model_path)
    output = ["-o", str(folder / "out.npy")]
    uses: dict[str, tuple[list[str], Callable[[], Any], list[str]]] = {
        "score": (files[4:], lambda: model.score(new_x, new_y), ["score", *files[4:], model_path]),
        "apply": (files[4:5], lambda: model.transform(new_x), ["apply", model_path, files[4], *output]),
        "inverse": (files[5:], lambda: model.inverse_transform(new_y), ["apply", model_path, files[5], "--inverse", *output]),
    }
    for operation in operations.split():
        inputs, work, command = uses[operation]
        row(names[operation], [operation, model_path, *inputs], work, command, rivals.get(f"{kind} {operation}", dict))


def default(folder: Path, n: int, d: int) -> None:
    x, y = draw("clustered", n, d, 0)
    files = save(folder, x=x, y=y)
    row(
        f"default fit {n}×{n}, d={d}", ["fit", *files], lambda: brenier.TransportMap().fit(x, y), ["fit", *files, "-o", str(folder / "map")]
    )


def labels(folder: Path, count: int = 100, n: int = 100_000, d: int = 8) -> None:
    """A Gaussian map for each label. Ours also cross-validates and tests each one."""
    x, y = draw("quadratic", n, d, 0)
    label = np.arange(n) % count
    files = save(folder, x=np.c_[x, label], y=np.c_[y, label])
    spec = "gaussian:covariance=full"
    if re.search(PATTERN, name := f"gaussian fit {n}×{n}, d={d}, {count} labels"):
        python = best(lambda: brenier.TransportMap(spec).fit(x, y, label=(label, label)))
        command = ["fit", *files, "--label", str(d + 1), "--candidate", spec, "-o", str(folder / "map")]
        report(name, None, python, command, peers.gaussian_fit_by_label(x, y, label))


def match(folder: Path, n: int, d: int) -> None:
    x, y = draw("quadratic", n, d, 0)
    if re.search(PATTERN, name := f"match {n}×{n}, d={d}"):
        model = brenier.TransportMap("gaussian:covariance=full").fit(x, y)
        model.save(folder / "map")
        command = ["match", str(folder / "map"), *save(folder, x=x, y=y), "-o", str(folder / "out.csv")]
        report(name, None, best(lambda: model.match(x, y)), command, peers.neighbours(model.transform(x), y))


def formats(folder: Path) -> None:
    """Reading, shifting and writing a file, against a peer that only reads and writes it."""
    x = draw("quadratic", 200_000, 8, 0)[0]
    frame, pixels = pd.DataFrame(x, columns=list("abcdefgh")), np.random.default_rng(0).integers(32, size=(1000, 1000, 3), dtype=np.uint8)
    image = Image.fromarray(pixels + np.linspace(0, 200, 1000, dtype=np.uint8)[:, None])
    codecs: dict[str, tuple[str, Any, Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
        "csv": ("PyArrow", pyarrow.table(frame), pyarrow.csv.read_csv, lambda path, data: pyarrow.csv.write_csv(data, path)),
        "csv.gz": (
            "pandas",
            frame,
            pd.read_csv,
            lambda path, data: data.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1}),
        ),
        "parquet": (
            "PyArrow",
            pyarrow.table(frame),
            pyarrow.parquet.read_table,
            lambda path, data: pyarrow.parquet.write_table(data, path),
        ),
        "npy": ("NumPy", x, np.load, np.save),
        "npz": ("NumPy", x, lambda path: np.load(path)["arr_0"], np.savez),
        "mat": ("SciPy", x, lambda path: scipy.io.loadmat(path)["x"], lambda path, data: scipy.io.savemat(path, {"x": data})),
        "fcs": ("FlowIO", x, peers.read_fcs, peers.write_fcs),
        "xlsx": ("pandas", frame[:20_000], pd.read_excel, lambda path, data: data.to_excel(path, index=False)),
        "png": ("Pillow", image, lambda path: Image.open(path).copy(), lambda path, data: data.save(path)),
        "jpg": ("Pillow", image, lambda path: Image.open(path).copy(), lambda path, data: data.save(path, quality=95)),
    }
    for extension, (rival, data, read, write) in codecs.items():
        source, copy, model = (str(folder / name) for name in (f"in.{extension}", f"out.{extension}", "map"))
        points, size = (x[:99, :3], "1000×1000 pixels") if data is image else (x[:99], f"{len(data)} rows, d=8")
        if re.search(PATTERN, name := f"read and write .{extension}, {size}"):
            brenier.TransportMap("gaussian:covariance=isotropic").fit(points, points + 0.01).save(model)
            write(source, data)
            rivals: Peers = {rival: lambda: write(copy, read(source))}  # noqa: B023 (it is used at once)
            report(name, None, None, ["apply", model, source, "-o", copy], rivals)


PAPER = "sinkhorn:eps=" + ",".join(map(str, GRID))
ALL = "score apply inverse"
FAMILIES = [
    ("gaussian:covariance=full", "quadratic", 200, 200, 2, 10, "apply"),
    ("gaussian:covariance=full", "quadratic", 200_000, 200_000, 8, 200_000, ALL),
    ("gaussian:covariance=full", "quadratic", 50_000, 30_000, 50, 50_000, "apply"),
    ("gaussian:covariance=full", "quadratic", 5000, 5000, 512, 5000, "apply"),
    ("quantile:smoothing=0.05", "tensorised", 200_000, 200_000, 8, 200_000, "apply"),
    ("directions:smoothing=0.1", "tensorised", 10_000, 10_000, 16, 200_000, "apply"),
    ("sinkhorn:eps=0.02", "tensorised", 200, 200, 2, 10, "apply"),
    ("sinkhorn:eps=0.0005", "tensorised", 10_000, 10_000, 1, 50_000, "apply"),
    ("sinkhorn:eps=0.001", "clustered", 10_000, 7000, 2, 50_000, "apply inverse"),
    ("sinkhorn:eps=0.002", "tensorised", 10_000, 10_000, 3, 200_000, "apply"),
    ("sinkhorn:eps=0.01", "clustered", 5000, 3000, 8, 5000, ALL),
    ("sinkhorn:eps=0.002", "tensorised", 2000, 2000, 8, 2000, "score"),
    ("sinkhorn:eps=0.05", "quadratic", 5000, 5000, 50, 1000, ALL),
    ("sinkhorn:eps=0.2", "quadratic", 4000, 4000, 512, 10_000, "apply"),
    (PAPER, "tensorised", 1000, 1000, 8, 16, ""),
    (PAPER, "tensorised", 16_000, 16_000, 8, 16, ""),
    (PAPER, "tensorised", 50_000, 50_000, 16, 16, ""),
    ("ssnb:l=0.5:L=1.5", "tensorised", 4000, 4000, 1, 50_000, "apply"),
    ("ssnb:l=0.5:L=1.5", "tensorised", 1000, 1000, 8, 10_000, ALL),
    ("icnn:recipe=smooth", "clustered", 4000, 4000, 8, 50_000, ALL),
    ("icnn:recipe=smooth", "clustered", 4000, 4000, 50, 50_000, "apply"),
]

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Job | Go, ms | Python, ms | Command, ms | Fastest peer, ms | Peer ÷ ours |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for arguments in FAMILIES:
            family(Path(scratch), *arguments)
        labels(Path(scratch))
        for d in (8, 50):
            match(Path(scratch), 30_000, d)
        formats(Path(scratch))
        for n, d in ((200, 2), (1000, 8), (300, 512), (200_000, 3)):
            default(Path(scratch), n, d)
