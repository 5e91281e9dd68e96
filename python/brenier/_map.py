"""The estimator."""

import contextlib
import dataclasses
import json
import math
import numbers
import os
import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from . import _cluster, _data, _matches, _sklearn
from ._columns import Layout
from ._errors import BrenierError, BrenierWarning, NotFittedError
from ._leaderboard import Leaderboard
from ._potentials import Dual, Potential, check_potentials
from ._process import Array, Blob, Listener, Request, absolute, call
from ._progress import Progress
from ._settings import Settings
from ._table import Table


class TransportMap(Settings):
    """Fits candidate transport maps, ranks them on held-out rows, and keeps the best.

    Parameters
    ----------
    candidates : specs such as "gaussian" or "sinkhorn:eps=0.5,0.1". By default every family competes.
    potentials : `Potential`s and imported `Dual`s that compete too. Give `fit` test samples that they have not seen.
    preset : "paper" for the grids, training and criterion of Vacher and Vialard.
    budget : seconds after which the best map so far is returned.
    folds : folds of cross-validation, or 1 to hold out a quarter once. By default it depends on the size.
    replicates : fit the winner again on both halves of this many random splits, for its sampling error and for `errors`.
    unbalanced : let groups of rows differ in share, so that each is moved onto its like. `growth` then says how each has grown.
    reach : sets the strength of `unbalanced`, and implies it: about the distance beyond which mass is dropped rather than moved.
    standardize : measure distance in each column's standard deviations.
    pca : fit on this many joint principal components.
    keep_outliers : keep the gross outliers that are otherwise left out with a warning.
    missing : no-data codes, such as -9999 or np.nan. Rows that hold one are left out of the fit.
    bounds : limits of the outputs in place of the inferred ones, such as {"rain": (0, None)}; by name, position, or "*" for all.
    delta : score as the paper does, with delta·|x|²/2 added.
    tol : the L1 error allowed in Sinkhorn's marginals; 1e-4 by default.
    bound : the least and greatest curvature, which add the paper's error bound to the verdict.
    seed : fixes every random choice.
    threads : the number of cores; all by default.
    workdir : a folder that keeps each candidate, from which a rerun resumes.
    executor : a Dask client or a `concurrent.futures` executor to fit the candidates on.
    progress : whether to show a bar; by default in a terminal or a notebook.

    Attributes
    ----------
    selected_ : the winner's ID.
    leaderboard_ : the ranking and the verdict.
    n_features_in_, feature_names_in_ : the number of coordinates, and their names if they had any.
    """

    _layout: Layout
    _samples: list[_data.Sample]
    _call: str
    _labelling: dict[str, Any] | None = None
    _names_out: list[str] | None = None
    _annotations: Mapping[str, str] = MappingProxyType({})

    def fit(
        self,
        X: Any,
        Y: Any = None,
        *,
        label: Any = None,
        source_weights: Any = None,
        target_weights: Any = None,
        source_groups: Any = None,
        target_groups: Any = None,
        test_source: Any = None,
        test_target: Any = None,
        columns: Sequence[str] | None = None,
        obsm: str | None = None,
        layer: str | None = None,
        by: str | None = None,
        source: Any = None,
        target: Any = None,
    ) -> TransportMap:
        """Fits the map from the source sample X to the target sample Y. Their rows are not paired.

        `label` gives each label its own map. It names a column of one sample or both, or is a pair of arrays, either of which may be None.
        Weights and groups are arrays, or names of columns. A group is never split between training and testing.
        With test samples nothing is split or refitted. `columns` chooses the coordinates by name.
        For AnnData, `obsm` or `layer` names the coordinates in place of `.X`.
        One frame or AnnData can hold both samples: the rows whose column `by` equals `source`, and those where it equals `target`.
        """
        if (Y is None) == (by is None):
            raise BrenierError("give the target sample Y, or else by=, source= and target= to take both samples from X")
        if (test_source is None) != (test_target is None):
            raise BrenierError("give test_source and test_target together")
        if by is None and (source is not None or target is not None):
            raise BrenierError("source= and target= are values of the column that by= names")
        given = {name: value for name, value in locals().items() if name not in ("self", "X") and value is not None}
        layout = _located(Layout(columns=None if columns is None else list(map(str, columns))), obsm, layer)
        if by is None:
            _sklearn.refuse_earlier_steps(X)
        X, Y, names = _data.table(X), _data.table(Y), ["X", "Y"]
        if by is not None:
            (X, Y), names = _data.split(X, by, source, target), [f"X[{by} = {source}]", f"X[{by} = {target}]"]
        labels = _data.for_each_side(label, X, Y)
        samples = [
            _data.read(X, names[0], layout, source_weights, source_groups, labels[0]),
            _data.read(Y, names[1], layout, target_weights, target_groups, labels[1]),
        ]
        layout = dataclasses.replace(layout, columns=samples[0].columns or samples[1].columns, dim=samples[0].points.shape[1])
        for name, data, *roles in (
            ("test_source", test_source, source_weights, source_groups, labels[0]),
            ("test_target", test_target, target_weights, target_groups, labels[1]),
        ):
            if data is not None:
                data = _data.table(data)
                samples.append(_data.read(data, name, layout, *(role if _data.has_column(data, role) else None for role in roles)))
        samples = self._without_gaps(samples)
        potentials = check_potentials(self.potentials or [], held_out=samples[-1].points, own_test=test_source is not None)
        column = next((given for given in labels if isinstance(given, str)), "")
        request = self._request("fit", samples, Options=self._options() | {"Label": column}, Preset=self.preset or "")
        request.body["Annotations"] = _annotations(layout, X, Y)
        with contextlib.ExitStack() as cleanup:
            progress = cleanup.enter_context(contextlib.closing(Progress(self.progress)))
            if self.executor is not None:
                folder = request.body["Options"]["Workdir"] or cleanup.enter_context(tempfile.TemporaryDirectory(prefix="brenier-"))
                request = self._distribute(_cluster.with_options(request, Workdir=folder), progress)
            request.body["Potentials"] = [potential._describe(request) for potential in potentials]
            result, blobs = call(request, listener=_listener(potentials, progress))
        self._adopt(result, blobs[0].tobytes(), potentials)
        self._samples, self._names_out = samples[:2], X.names_out()
        arguments = [
            f"{name}={value!r}" if isinstance(value, str | int) or name == "columns" else f"{name}={name}" for name, value in given.items()
        ]
        self._call = f"brenier.{self!r}.fit({', '.join(['X', *arguments]).replace('Y=Y', 'Y')})"
        for sample in result["model"]["leaderboard"]["samples"]:
            rows = [row - 1 for row in sample.get("outliers", [])]
            _warn(rows, f"of {sample['name']} left out as gross outliers, which keep_outliers=True keeps")
        return self

    def _distribute(self, request: Request, progress: Progress) -> Request:
        """Fills the work directory, and returns the request with what is left of its budget."""
        started = time.monotonic_ns()
        _cluster.fill_workdir(request, self.executor, progress, self.budget and self.budget / 2)
        budget = request.body["Options"]["Budget"]
        return _cluster.with_options(request, Budget=budget and max(1, budget - (time.monotonic_ns() - started)))

    def _adopt(self, result: dict[str, Any], model: bytes, potentials: Sequence[Dual | Potential]) -> None:
        summary = result["model"]
        self._model = model
        self._function = [potentials[result["function"]]] if result["function"] >= 0 else []
        notes = self._annotations = summary.get("annotations", {})
        self._layout = Layout(notes.get("obsm"), notes.get("layer"), summary.get("columns"), summary["dim"])
        self._names_out = None
        self._labelling = summary.get("label")
        self._samples = []
        self._call = "This map was loaded from a file, which does not record the call that fitted it."
        self.selected_: str = summary["id"]
        self.n_features_in_: int = summary["dim"]
        self.leaderboard_ = Leaderboard(summary["leaderboard"], result["text"]) if "leaderboard" in summary else None
        vars(self).pop("feature_names_in_", None)
        if self._layout.columns:
            self.feature_names_in_ = np.array(self._layout.columns, dtype=object)

    def _request(self, operation: str, samples: list[_data.Sample], **fields: Any) -> Request:
        request = Request({"Op": operation, "Threads": self._positive("threads", int), **fields})
        for sample in samples:
            sample.attach_to(request)
        return request

    def _without_gaps(self, samples: list[_data.Sample]) -> list[_data.Sample]:
        return [sample.without_gaps() for sample in samples] if any(map(math.isnan, self._codes())) else samples

    def _fitted_layout(self, obsm: str | None = None, layer: str | None = None) -> Layout:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("this TransportMap is not fitted yet; call fit first")
        return _located(self._layout, obsm, layer)

    def _ask(self, operation: str, samples: list[_data.Sample], **fields: Any) -> tuple[Any, list[Any]]:
        """Runs an operation on the fitted model."""
        request = self._request(operation, samples, Potentials=[{"Name": p.name} for p in self._function], **fields)
        return call(request, self._model, _listener(self._function, Progress(False)))

    def _own_labels(self, data: Table, side: str) -> str | None:
        """The model's column of labels, if that side had labels in the fit and data has the column."""
        labelling = self._labelling or {}
        column: str | None = labelling.get("column")
        return column if labelling.get(f"in_{side}") and _data.has_column(data, column) else None

    def _routed(self, data: Table, layout: Layout, label: Any, to: Any, side: str) -> tuple[_data.Sample, dict[str, Any]]:
        """Points to move, and the options that choose their maps."""
        if label is None and to is None:
            label = self._own_labels(data, side)
        points = _data.read(data, "the input", layout, labels=label)
        return dataclasses.replace(points, labels=None), {"Labels": points.labels, "To": _data.label_text(to)}

    def _move(self, data: Any, layout: Layout, label: Any, to: Any, t: float, options: dict[str, Any], displacement: bool = False) -> Any:
        if not 0 <= t <= 1:
            raise BrenierError(f"time must be from 0 to 1, not {t}")
        start, end = ("target", "source") if options.get("Inverse") else ("source", "target")
        data = _data.table(data)
        points, route = self._routed(data, layout, label, to, start)
        result, blobs = self._ask("apply", [points], Apply=options | route, Time=float(t), Displacement=displacement)
        _warn(result["extrapolated"], "far outside the data that the map was fitted on, so this is extrapolation", 4)
        _warn(result["regularised"], "outside the range of the map, for which the regularised map was inverted", 4)
        arrived = t == 1 and not displacement
        return self._shaped_like(data, blobs[0], dataclasses.replace(layout, units=self._units(end) if arrived else None))

    def _units(self, side: str) -> dict[str, str]:
        return dict(json.loads(self._annotations.get(f"{side}_units", "{}")))

    def _apply_options(self, sample: bool, seed: int | None, keep_missing: bool) -> dict[str, Any]:
        return {"Sample": bool(sample), "Seed": self._seed(self.seed if seed is None else seed), "KeepMissing": bool(keep_missing)}

    def _shaped_like(self, data: Table, values: Any, layout: Layout) -> Any:
        """A value for each coordinate of each row, in the form in which data came."""
        shaped = data.with_coordinates(values.view(np.float64).reshape(-1, self.n_features_in_), layout)
        names = data.names_out() or self._coordinate_names()
        return _sklearn.configured(shaped, self._output, names if isinstance(shaped, np.ndarray) else self._names_out or names)

    def transform(
        self,
        X: Any,
        *,
        label: Any = None,
        to: Any = None,
        time: float = 1.0,
        sample: bool = False,
        seed: int | None = None,
        keep_missing: bool = False,
        obsm: str | None = None,
        layer: str | None = None,
    ) -> Any:
        """Transports source points, or moves them the fraction `time` of the way. Frames and tensors come back as such.

        A map that was fitted with labels reads them from the same column, or from `label`: another column, or an array.
        `to` uses one label's map for all rows, as is needed when only the target had labels.
        `sample` draws from the transport plan, which parts tied rows; `seed` fixes the draws, and is the map's own by default.
        With `keep_missing`, a row that has a NaN or a no-data code comes back as NaN.
        """
        return self._move(X, self._fitted_layout(obsm, layer), label, to, time, self._apply_options(sample, seed, keep_missing))

    def inverse_transform(
        self,
        Y: Any,
        *,
        label: Any = None,
        to: Any = None,
        time: float = 1.0,
        sample: bool = False,
        seed: int | None = None,
        keep_missing: bool = False,
        obsm: str | None = None,
        layer: str | None = None,
    ) -> Any:
        """Transports target points back to the source. The options are those of `transform`."""
        options = self._apply_options(sample, seed, keep_missing) | {"Inverse": True}
        return self._move(Y, self._fitted_layout(obsm, layer), label, to, time, options)

    def fit_transform(self, X: Any, Y: Any = None, **arguments: Any) -> Any:
        """Fits the map, and transports the source sample."""
        self.fit(X, Y, **arguments)
        if Y is None:
            X = _data.split(_data.table(X), arguments["by"], arguments["source"], arguments["target"])[0]
        label = arguments.get("label")
        return self.transform(X, label=label[0] if isinstance(label, tuple | list) else None, keep_missing=self.missing is not None)

    def displacement(
        self, X: Any, *, label: Any = None, to: Any = None, keep_missing: bool = False, obsm: str | None = None, layer: str | None = None
    ) -> Any:
        """How far each source row moves, column by column, in the form that `transform` returns. The options are the same."""
        return self._move(X, self._fitted_layout(obsm, layer), label, to, 1.0, {"KeepMissing": bool(keep_missing)}, displacement=True)

    def errors(
        self, X: Any, *, label: Any = None, to: Any = None, keep_missing: bool = False, obsm: str | None = None, layer: str | None = None
    ) -> Any:
        """The standard error of each value that `transform` returns, in the same form. It needs `replicates`, and leaves out bias."""
        layout, X = self._fitted_layout(obsm, layer), _data.table(X)
        points, options = self._routed(X, layout, label, to, "source")
        _, blobs = self._ask("errors", [points], Apply=options | {"KeepMissing": bool(keep_missing)})
        return self._shaped_like(X, blobs[0], dataclasses.replace(layout, units=self._units("target")))

    def changes(self, label: Any = None) -> Any:
        """The columns from the most changed down, as a pandas frame: for all rows, or for one label's."""
        self._fitted_layout()
        if self.leaderboard_ is None:
            raise BrenierError("a candidate from a work directory has no verdict")
        return self.leaderboard_.changes(None if label is None else _data.label_text(label))

    def growth(
        self, X: Any, *, label: Any = None, to: Any = None, keep_missing: bool = False, obsm: str | None = None, layer: str | None = None
    ) -> Array:
        """How much target mass each source row stands for, where a balanced map has 1.

        It needs a fit with `unbalanced`, or with labels in both samples. The options are those of `transform`.
        """
        points, options = self._routed(_data.table(X), self._fitted_layout(obsm, layer), label, to, "source")
        _, blobs = self._ask("growth", [points], Apply=options | {"KeepMissing": bool(keep_missing)})
        factors: Array = blobs[0].view(np.float64)
        return factors

    def match(
        self,
        X: Any,
        Y: Any,
        *,
        top: int = 10,
        label: Any = None,
        to: Any = None,
        map_label: Any = None,
        source_weights: Any = None,
        target_weights: Any = None,
        obsm: str | None = None,
        layer: str | None = None,
    ) -> _matches.Matches:
        """Finds each source row's `top` likeliest target rows.

        `label` gives types, as it does in `fit`. In both samples they give the table from type to type.
        In one, they are carried to the other.
        A map that was fitted with labels reads them from its own column of X, or from `map_label` or else `label`,
        unless `to` names one for all rows.
        """
        if not isinstance(top, numbers.Integral) or top < 1:
            raise BrenierError(f"top must be a whole number from 1, not {top!r}")
        X, Y = _data.table(X), _data.table(Y)
        layout, types = self._fitted_layout(obsm, layer), _data.for_each_side(label, X, Y)
        routing = self._own_labels(X, "source") if map_label is None else map_label
        if routing is None and (self._labelling or {}).get("in_source"):
            routing = types[0]
        samples = [
            _data.read(X, "X", layout, source_weights, labels=routing),
            _data.read(Y, "Y", layout, target_weights, labels=self._own_labels(Y, "target")),
        ]
        options = {"Count": int(top), "To": _data.label_text(to)}
        options |= {"SourceTypes": _data.texts(X, types[0], "X"), "TargetTypes": _data.texts(Y, types[1], "Y")}
        return _matches.from_result(*self._ask("match", self._without_gaps(samples), Match=options), len(samples[0].points))

    def score(
        self, X: Any, Y: Any, *, source_weights: Any = None, target_weights: Any = None, obsm: str | None = None, layer: str | None = None
    ) -> float:
        """The semi-dual criterion on samples that the map has not seen, negated so that higher is better.

        `standardize` and `pca` change the cost, so scores compare only maps that agree in both.
        """
        layout = self._fitted_layout(obsm, layer)
        samples = [_data.read(_data.table(X), "X", layout, source_weights), _data.read(_data.table(Y), "Y", layout, target_weights)]
        board, _ = self._ask("score", self._without_gaps(samples), Options=self._options())
        return -float(board["candidates"][0]["score"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `brenier.load` and the command line read."""
        self._fitted_layout()
        if self._function:
            raise BrenierError(f"the winner, {self.selected_}, is a Python function, which a model file cannot hold; use pickle")
        self._ask("save", [], Path=absolute(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> TransportMap:
        """Reads a model file."""
        result, blobs = call(Request({"Op": "load", "Path": absolute(path)}))
        loaded = cls(delta=result["model"].get("leaderboard", {}).get("delta"))
        loaded._adopt(result, blobs[0].tobytes(), [])
        return loaded

    def report(
        self, path: str | os.PathLike[str], X: Any = None, Y: Any = None, *, obsm: str | None = None, layer: str | None = None
    ) -> None:
        """Writes a self-contained HTML report. A map that was loaded or unpickled needs the samples again."""
        layout = self._fitted_layout(obsm, layer)
        samples = self._samples
        if X is not None or Y is not None:
            X, Y = _data.table(X), _data.table(Y)
            samples = [
                _data.read(X, "X", layout, labels=self._own_labels(X, "source")),
                _data.read(Y, "Y", layout, labels=self._own_labels(Y, "target")),
            ]
        if not samples:
            raise BrenierError("a saved map does not keep its samples; call report(path, X, Y)")
        self._ask("report", self._without_gaps(samples), Path=absolute(path), Command=self._call)

    def _coordinate_names(self) -> list[str]:
        return self._fitted_layout().columns or [f"x{k}" for k in range(self.n_features_in_)]

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The columns that `transform` returns for an input like the X of the fit: the coordinates, and any that are passed through."""
        coordinates = self._coordinate_names()
        return np.array(self._names_out or (coordinates if input_features is None else input_features), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "executor": None, "_samples": []}


load = TransportMap.load


def _located(layout: Layout, obsm: str | None, layer: str | None) -> Layout:
    """The layout with AnnData's coordinates in another place, if one is given. The layer "X" is the main matrix."""
    if obsm is not None and layer is not None:
        raise BrenierError("give either obsm= or layer=")
    if obsm is None and layer is None:
        return layout
    return dataclasses.replace(layout, obsm=obsm, layer=None if layer == "X" else layer)


def _annotations(layout: Layout, X: Table, Y: Table) -> dict[str, str]:
    """What the model file keeps for this package."""
    notes = {"obsm": layout.obsm, "layer": layout.layer}
    for side, data in (("source", X), ("target", Y)):
        notes[f"{side}_units"] = json.dumps(data.units()) if data.units() else None
    return {key: text for key, text in notes.items() if text is not None}


def _listener(potentials: Sequence[Dual | Potential], progress: Progress) -> Listener:
    def listen(message: dict[str, Any], blobs: list[Array]) -> list[Blob] | None:
        if "stage" in message:
            progress.show(message["stage"], message["done"], message["total"])
            return None
        potential = potentials[message["evaluate"]]
        assert isinstance(potential, Potential)
        return potential._evaluate(blobs[0].reshape(message["rows"], -1))

    return listen


def _warn(rows: list[int] | None, what: str, depth: int = 3) -> None:
    if rows:
        listed = ", ".join(map(str, rows[:10])) + ", …" * (len(rows) > 10)
        warnings.warn(f"{len(rows)} row{'s' * (len(rows) > 1)} {what}; at the positions {listed}", BrenierWarning, depth)
