"""Potentials that were fitted elsewhere, to be ranked beside the built-in candidates."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._arrays import Points, SparseRows, to_array, to_matrix
from ._errors import BrenierError, BrenierWarning
from ._process import Array, Blob, Request


@dataclass(frozen=True, eq=False)
class Potential:
    """A convex function in the data's coordinates.

    `function` takes an (n, d) float64 array, and returns the n values and the (n, d) gradients.
    """

    function: Callable[[Array], tuple[Any, Any]]
    name: str = "custom"

    def _describe(self, request: Request) -> dict[str, Any]:
        return {"Name": self.name}

    def _evaluate(self, x: Array) -> list[Blob]:
        result = self.function(x)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise BrenierError(f"{self.name} must return a pair: the values and the gradients")
        value, gradient = to_array(result[0], f"the values of {self.name}"), to_matrix(result[1], f"the gradients of {self.name}")
        if value.size != len(x) or gradient.shape != x.shape:
            raise BrenierError(f"for points of shape {x.shape}, {self.name} returned the shapes {value.shape} and {gradient.shape}")
        return [value, gradient]


@dataclass(frozen=True, eq=False)
class Dual:
    """An entropic plan, as the potential f(x) = eps·log Σⱼ exp((x·yⱼ − |yⱼ|²/2)/eps + hⱼ) over its targets yⱼ."""

    targets: Array = field(repr=False)
    h: Array = field(repr=False)
    eps: float
    name: str = "dual"

    def _describe(self, request: Request) -> dict[str, Any]:
        targets = to_matrix(self.targets, f"the targets of {self.name}")
        arrays = {"Targets": request.attach(targets), "Dual": request.attach(to_array(self.h, self.name))}
        return {"Name": self.name, "Eps": float(self.eps), "Cols": targets.shape[1], **arrays}


def check_potentials(potentials: Sequence[Dual | Potential], held_out: Points, own_test: bool) -> list[Dual | Potential]:
    """Refuses a list that could not be ranked fairly on the held-out targets."""
    if not isinstance(potentials, Sequence) or not all(isinstance(p, Dual | Potential) for p in potentials):
        raise BrenierError("potentials must be a list of brenier.Potential(function) and the results of from_pot, from_ott and the like")
    for dual in (p for p in potentials if isinstance(p, Dual)):
        theirs = _distinct_rows([to_matrix(dual.targets, dual.name)])
        ours = _distinct_rows(held_out.chunks() if isinstance(held_out, SparseRows) else [held_out])
        if len(ours & theirs) > len(held_out) / 2:  # discrete data share points innocently, but have few of them
            raise BrenierError(
                f"{dual.name} was fitted on the rows that would score it; give fit a test_source and test_target it has not seen"
            )
    if potentials and not own_test:
        warnings.warn(
            "a potential that was fitted on X and Y has an unfair lead; give fit a test_source and test_target", BrenierWarning, 3
        )
    return list(potentials)


def _distinct_rows(chunks: Iterable[Array]) -> set[bytes]:
    return {row.tobytes() for chunk in chunks for row in chunk.astype(np.float32)}


def _log(values: Any, name: str) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(to_array(values, name))


def from_pot(result: Any, Y: Any, reg: float, *, cost_scale: float = 1.0, name: str = "pot") -> Dual:
    """Imports a balanced entropic solution from POT, for the squared Euclidean cost of `ot.dist`.

    `result` is what `ot.solve_sample` or `ot.solve` returned, or the log of `ot.sinkhorn(..., log=True)`. `Y` is the target sample.
    If the cost matrix was divided by a number, such as its maximum, give that as `cost_scale`.
    """
    plan: Any = getattr(result, "plan", None)
    if isinstance(result, tuple) and np.ndim(result[0]) == 1:  # a lazy solver's two duals, and perhaps its log
        lazy_plan = result[2].get("lazy_plan") if len(result) > 2 else None
        result = SimpleNamespace(potentials=result[:2], lazy_plan=lazy_plan)
    if isinstance(result, tuple):  # the plan and the log
        plan, result = result[0], result[-1]
    log = result if isinstance(result, Mapping) else {}
    if "logv" in log and "beta" not in log:
        raise BrenierError(_UNBALANCED.format("from_pot"))
    if "log_v" in log:
        h = to_array(log["log_v"], name)
    elif "beta" in log:  # the stabilised solvers
        h = to_array(log["beta"], name) / reg
    elif "v" in log:
        h = _log(log["v"], name)
    elif getattr(result, "potentials", None) is not None:
        h = to_array(result.potentials[1], name)
    else:
        raise BrenierError("from_pot needs the duals: pass the result of ot.solve_sample, or call ot.sinkhorn with log=True")
    dual = Dual(to_matrix(Y, "Y"), h, float(reg) * float(cost_scale) / 2, name)
    if np.ndim(plan) == 2:
        dense = to_array(plan, "the plan")
        sides = zip((dense.sum(1), dense.sum(0)), getattr(result, "potentials", None) or (), strict=False)
        if any(_follows(mass, to_array(potential, name)) for mass, potential in sides):
            raise BrenierError(_UNBALANCED.format("from_pot"))
        _check_against_plan(dual, dense)
    elif getattr(result, "lazy_plan", None) is not None:
        _check_against_plan(dual, to_array(result.lazy_plan[:_ROWS_CHECKED], "the plan"))
    return dual


_UNBALANCED = (
    "{} cannot rank an unbalanced plan: it joins marginals of its own, and the criterion holds only between the samples' own; "
    "use TransportMap(unbalanced=True) instead"
)
_ROWS_CHECKED = 20


def _follows(mass: Array, potential: Array) -> bool:
    """Whether a marginal is a falling power of its dual, as it is where a penalty takes the place of the constraint."""
    known = (mass > 0) & np.isfinite(potential) if mass.shape == potential.shape else np.zeros(0, bool)
    if known.sum() < 4 or np.log(mass[known]).std() < 1e-4 or potential[known].std() == 0:
        return False
    return bool(np.corrcoef(np.log(mass[known]), potential[known])[0, 1] < -0.9999)


def _check_against_plan(dual: Dual, plan: Array) -> None:
    """Refuses a dual that does not give its plan. Less the dual's terms, the logarithm of each row must be affine in the targets."""
    tolerance, least = 0.05, 1e-30
    if plan.shape[1] != len(dual.targets) or dual.h.shape != (len(dual.targets),):
        raise BrenierError(f"the plan has {plan.shape[1]} targets, but Y has {len(dual.targets)} rows")
    targets = dual.targets - dual.targets.mean(0)
    own = dual.h - (targets**2).sum(1) / (2 * dual.eps)
    for row in plan[:_ROWS_CHECKED]:
        seen = row > least
        design = np.column_stack([np.ones(seen.sum()), targets[seen]])
        rest = np.log(row[seen]) - own[seen]
        if not np.isfinite(rest).all() or np.abs(design @ np.linalg.lstsq(design, rest, rcond=None)[0] - rest).max(initial=0) > tolerance:
            raise BrenierError(
                "these duals do not give their plan; from_pot needs a balanced entropic plan for the squared Euclidean cost, "
                "with the reg, cost_scale and Y that it was solved with"
            )


def from_ott(output: Any, *, name: str = "ott") -> Dual:
    """Imports the output of OTT-JAX's Sinkhorn on a `PointCloud` with the squared Euclidean cost."""
    geometry = getattr(output, "geom", None)
    if not hasattr(output, "g") or not hasattr(geometry, "y") or not getattr(geometry, "is_squared_euclidean", False):
        raise BrenierError("from_ott needs a SinkhornOutput on a PointCloud with the squared Euclidean cost")
    if not getattr(getattr(output, "ot_prob", None), "is_balanced", True):
        raise BrenierError(_UNBALANCED.format("from_ott"))
    if hasattr(output, "q") or np.shape(output.g) != (len(output.geom.y),):
        raise BrenierError("from_ott cannot rank a low-rank plan, which has no dual potential")
    epsilon = float(output.geom.epsilon)
    return Dual(to_matrix(output.geom.y, "y"), to_array(output.g, name) / epsilon, epsilon / float(output.geom.inv_scale_cost) / 2, name)


def from_geomloss(G: Any, Y: Any, blur: float, *, weights: Any = None, name: str = "geomloss") -> Dual:
    """Imports the second potential of `SamplesLoss("sinkhorn", p=2, blur=blur, debias=False, potentials=True)`.

    `Y` is the target sample, and `weights` its weights if they were not uniform.
    """
    h = to_array(G, name).ravel() / blur**2
    return Dual(to_matrix(Y, "Y"), h if weights is None else h + _log(weights, "weights").ravel(), blur**2, name)


@dataclass(frozen=True)
class _Autograd:
    network: Any

    def __call__(self, points: Array) -> tuple[Any, Any]:
        import torch

        weight = next(self.network.parameters(), None) if hasattr(self.network, "parameters") else None
        x = torch.from_numpy(points)
        if weight is not None:
            return self._differentiate(x.to(weight))
        try:
            return self._differentiate(x)
        except RuntimeError:  # a plain function does not say that its tensors are less precise
            return self._differentiate(x.to(torch.get_default_dtype()))

    def _differentiate(self, x: Any) -> tuple[Any, Any]:
        import torch

        with torch.enable_grad():
            value = self.network(x.requires_grad_())
            return value, torch.autograd.grad(value.sum(), x)[0]


def from_torch(network: Any, *, name: str = "torch") -> Potential:
    """Wraps a PyTorch module or function that gives a convex function's value at each row. Its gradient comes from autograd."""
    return Potential(_Autograd(network), name)
