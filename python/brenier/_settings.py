"""The settings of a fit, held the way scikit-learn expects."""

import dataclasses
import math
import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ._errors import BrenierError
from ._potentials import Dual, Potential
from ._process import absolute
from ._sklearn import OUTPUTS

S = TypeVar("S", bound="Settings")


@dataclasses.dataclass(eq=False, repr=False)
class Settings:
    candidates: str | Sequence[str] | None = None
    _: dataclasses.KW_ONLY
    potentials: Sequence[Dual | Potential] | None = None
    preset: str | None = None
    budget: float | None = None
    folds: int | None = None
    replicates: int | None = None
    unbalanced: bool = False
    reach: float | None = None
    standardize: bool = False
    pca: int | None = None
    keep_outliers: bool = False
    missing: float | Sequence[float] | None = None
    bounds: Mapping[str | int, tuple[float | None, float | None]] | None = None
    delta: float | None = None
    tol: float | None = None
    bound: tuple[float, float] | None = None
    seed: int = 0
    threads: int | None = None
    workdir: str | os.PathLike[str] | None = None
    executor: Any = None
    progress: bool | None = None
    _output: str | None = dataclasses.field(default=None, init=False)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor."""
        return {setting.name: getattr(self, setting.name) for setting in dataclasses.fields(Settings) if setting.init}

    def set_params(self: S, **params: Any) -> S:
        """Changes arguments of the constructor, for the next `fit`."""
        if unknown := params.keys() - self.get_params():
            raise BrenierError(f"there is no parameter {min(unknown)!r}; choose from {', '.join(self.get_params())}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = Settings().get_params()
        changed = [f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != repr(defaults[name])]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self: S) -> S:
        clone = type(self)(**self.get_params())  # an executor can be shared but not copied
        clone._output = self._output
        return clone

    def set_output(self: S, *, transform: str | None = None) -> S:
        """With "pandas" or "polars", arrays and frames are returned as that library's frames."""
        if transform is not None and transform not in OUTPUTS:
            raise BrenierError(f"transform must be one of {', '.join(OUTPUTS)}, not {transform!r}")
        self._output = transform or self._output
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True, multi_output=True), transformer_tags=TransformerTags())

    def _positive(self, name: str, kind: type[int] | type[float]) -> Any:
        """A setting as Go takes it, with zero for None."""
        value: Any = getattr(self, name)
        if value is not None and not (isinstance(value, numbers.Integral if kind is int else numbers.Real) and 0 < float(value) < math.inf):
            raise BrenierError(f"{name} must be a positive {'whole ' * (kind is int)}number or None, not {value!r}")
        return kind(getattr(self, name) or 0)

    def _codes(self) -> list[float]:
        """The no-data codes, among which may be NaN."""
        codes = np.ravel([] if self.missing is None else self.missing)
        if codes.dtype.kind not in "iuf" or np.isinf(codes).any():
            raise BrenierError(f"missing takes one or more numbers, such as -9999 or np.nan, not {self.missing!r}")
        return list(map(float, codes))

    def _walls(self) -> list[dict[str, Any]] | None:
        """The bounds as Go takes them, with positions counted from 1 and None for an open end."""
        if self.bounds is None:
            return None
        walls = []
        try:
            for column, (low, high) in self.bounds.items():
                ends = [
                    None if end is None or float(end) == open_end else float(end) for end, open_end in ((low, -math.inf), (high, math.inf))
                ]
                if not all(end is None or math.isfinite(end) for end in ends):
                    raise ValueError
                walls.append({"column": column if isinstance(column, str) else str(column + 1), "low": ends[0], "high": ends[1]})
        except AttributeError, TypeError, ValueError:
            raise BrenierError(f"bounds takes a low and a high end by column, such as {{'rain': (0, None)}}, not {self.bounds!r}") from None
        return walls

    def _seed(self, seed: Any) -> int:
        if not (isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**64):
            raise BrenierError(f"seed must be a whole number from 0, not {seed!r}")
        return int(seed)

    def _options(self) -> dict[str, Any]:
        """The settings as the Go library's Options."""
        candidates = [self.candidates] if isinstance(self.candidates, str) else self.candidates
        if self.bound is not None and np.shape(self.bound) != (2,):
            raise BrenierError("bound takes the least and greatest curvature, such as (0.5, 2)")
        return {
            "Candidates": None if candidates is None else list(map(str, candidates)),
            "Budget": min(math.ceil(self._positive("budget", float) * 1e9), 2**62),
            "Folds": self._positive("folds", int),
            "Replicates": self._positive("replicates", int),
            "Unbalanced": bool(self.unbalanced),
            "Reach": self._positive("reach", float),
            "Standardize": bool(self.standardize),
            "PCA": self._positive("pca", int),
            "KeepOutliers": bool(self.keep_outliers),
            "Missing": [code for code in self._codes() if not math.isnan(code)] or None,
            "Bounds": self._walls(),
            "Delta": self._positive("delta", float),
            "Tolerance": self._positive("tol", float),
            "Curvature": None if self.bound is None else {"Least": float(self.bound[0]), "Greatest": float(self.bound[1])},
            "Seed": self._seed(self.seed),
            "Workdir": absolute(self.workdir) if self.workdir else "",
        }
