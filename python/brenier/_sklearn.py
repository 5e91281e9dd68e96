"""What scikit-learn expects of a transformer's output, and the one thing that its pipelines cannot do for a transport map."""

import importlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any

import numpy as np

from ._arrays import is_a
from ._errors import BrenierError

OUTPUTS = ("default", "pandas", "polars")


def _callers() -> Iterator[FrameType]:
    """The calls in progress that are scikit-learn's. It tells an estimator nothing of where it stands."""
    frame = inspect.currentframe() if "sklearn" in sys.modules else None
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith("sklearn."):
            yield frame
        frame = frame.f_back


def refuse_earlier_steps(X: Any) -> None:
    """A pipeline passes X through its earlier steps, and Y through none, so the two would be in different coordinates."""
    for frame in _callers():
        fitting = frame.f_code.co_name in ("fit", "fit_transform", "fit_predict")
        if fitting and is_a(frame.f_locals.get("self"), "sklearn.pipeline", "Pipeline") and frame.f_locals.get("X", X) is not X:
            raise BrenierError(
                "a pipeline does not transform Y, so TransportMap must be its first step; "
                "use standardize= or pca=, or transform both samples before the fit"
            )


def configured(result: Any, output: str | None, names: Sequence[str]) -> Any:
    """A result in the container that `set_output` or the global setting asks for.

    scikit-learn joins columns by position, so for it a frame's are put in the order of `get_feature_names_out`.
    """
    if output is None:
        output = sys.modules["sklearn"].get_config()["transform_output"] if "sklearn" in sys.modules else "default"
    if output == "default" and next(_callers(), None) is None:
        return result
    is_pandas, is_polars = is_a(result, "pandas", "DataFrame"), is_a(result, "polars", "DataFrame")
    if is_pandas or is_polars:
        labels = {str(label): label for label in result.columns}
        if labels.keys() != set(names):
            raise BrenierError(f"scikit-learn needs the columns that were fitted, {list(names)}, and not {list(labels)}")
        result = result[[labels[name] for name in names]]
    if output == "default" or (is_pandas and output == "pandas") or (is_polars and output == "polars"):
        return result
    if is_pandas or is_polars:
        return importlib.import_module(output).DataFrame({name: result[labels[name]].to_numpy() for name in names})
    if is_a(result, "pyarrow", "Table"):
        return importlib.import_module(output).DataFrame({name: result[name].to_numpy() for name in names})
    if not isinstance(result, np.ndarray):
        return result
    return importlib.import_module(output).DataFrame(dict(zip(names, result.reshape(len(result), -1).T, strict=True)))
