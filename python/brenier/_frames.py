"""Which columns of a pandas frame are coordinates, by the command line's rules."""

import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._errors import BrenierError, BrenierWarning

_INDEX_NAME = re.compile(r"unnamed: \d+(\.\d+)?|__index_level_\d+__|level_0|index|id|\.\.\.1", re.IGNORECASE)
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal")


@dataclass(frozen=True)
class Layout:
    """What is known of the coordinates: AnnData's obsm key, their names, and their number."""

    obsm: str | None = None
    columns: list[str] | None = None
    dim: int | None = None


def positions(names: Sequence[str], wanted: list[str], name: str) -> list[int]:
    """Where each wanted column is. Case matters only where it tells columns apart."""
    places = {label.lower(): k for k, label in enumerate(names)} | {"=" + label: k for k, label in enumerate(names)}
    found = [places.get("=" + label, places.get(label.lower(), -1)) for label in wanted]
    if -1 in found:
        raise BrenierError(f"{name} has no numeric column {wanted[found.index(-1)]!r}, which the map needs")
    return found


def _holds_numbers(frame: Any, k: int, dtype: Any) -> bool:
    return dtype.kind in "iuf" or (dtype == np.dtype(object) and sys.modules["pandas"].api.types.infer_dtype(frame.iloc[:, k]) in _NUMBERS)


def features(frame: Any, name: str, layout: Layout, excluded: Sequence[str] = ()) -> tuple[list[int], list[str] | None]:
    """The positions of a frame's coordinates, and their names if it has any."""
    labels, dtypes = list(frame.columns), list(frame.dtypes)
    numeric = [k for k, dtype in enumerate(dtypes) if _holds_numbers(frame, k, dtype) and labels[k] not in excluded]
    if layout.columns is None:
        numeric = [k for k in numeric if not (_INDEX_NAME.fullmatch(str(labels[k])) and (frame.iloc[:, k] % 1 == 0).all())]
    if not numeric:
        raise BrenierError(f"{name} has no numeric column; convert its coordinates with astype(float)")
    # pandas labels the columns of a bare array 0, 1, 2 and so on. Those are positions, not names.
    counted = sorted((labels[k], k) for k in numeric if isinstance(labels[k], int | np.integer))
    if [label for label, _ in counted] == list(range(len(counted))) and len(counted) in (len(numeric), layout.dim):
        return [k for _, k in counted], None
    names = [str(labels[k]) for k in numeric]
    if len(set(names)) < len(names):
        raise BrenierError(f"{name} has two columns of the same name; rename one")
    if layout.columns is None:
        return numeric, names
    return [numeric[k] for k in positions(names, layout.columns, name)], layout.columns


def warn_of_lookalikes(frame: Any, name: str, excluded: Sequence[str]) -> None:
    """Names the columns that are left out although they may have been meant as numbers."""
    suspects = []
    for k, (label, dtype) in enumerate(frame.dtypes.items()):
        if label not in excluded and dtype.kind in "bO" and dtype.name != "category" and not _holds_numbers(frame, k, dtype):
            head = frame.iloc[:100, k].astype(object)
            if sys.modules["pandas"].to_numeric(head, errors="coerce").notna().mean() > 0.5:
                suspects.append(label)
    if suspects:
        warnings.warn(
            f"in {name}, {suspects} hold text or truth values, so they are not coordinates; astype(float) makes them so", BrenierWarning, 4
        )
