"""The fastest way that we found to do each row of the table with another library."""

import array
import functools
from collections.abc import Callable
from typing import Any

import flowio
import numpy as np
import ot
import sinkhorn_peers
import torch
from harness import Array
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

Peers = dict[str, Callable[[], Any]]


def gaussian_fit(x: Array, y: Array) -> Peers:
    return {"POT": lambda: ot.gaussian.empirical_bures_wasserstein_mapping(x, y)}


def gaussian_apply(x: Array) -> Peers:
    matrix, shift = np.eye(x.shape[1]) + 0.01, np.ones(x.shape[1])
    return {"NumPy": lambda: x @ matrix + shift}


def gaussian_fit_by_label(x: Array, y: Array, label: NDArray[np.int_]) -> Peers:
    return {"POT": lambda: [ot.gaussian.empirical_bures_wasserstein_mapping(x[label == k], y[label == k]) for k in np.unique(label)]}


LEVELS = np.linspace(0, 1, 257)


def quantile_fit(x: Array, y: Array) -> Peers:
    return {"NumPy": lambda: [np.quantile(points, LEVELS, axis=0) for points in (x, y)]}


def quantile_apply(x: Array, y: Array, new: Array) -> Peers:
    knots, images = (np.quantile(points, LEVELS, axis=0).T for points in (x, y))
    return {"NumPy": lambda: np.column_stack([np.interp(*column) for column in zip(new.T, knots, images, strict=True)])}


def neighbours(images: Array, y: Array) -> Peers:
    return {"scikit-learn": lambda: NearestNeighbors(n_neighbors=10, n_jobs=-1).fit(y).kneighbors(images)}


def read_fcs(path: str) -> Array:
    events: Array = flowio.FlowData(path).as_array()
    return events


def write_fcs(path: str, events: Array) -> None:
    with open(path, "wb") as file:
        flowio.create_fcs(file, array.array("f", events.astype(np.float32).tobytes()), list("abcdefgh"))


def sinkhorn_fit(x: Array, y: Array, grid: tuple[float, ...]) -> Peers:
    """Each to a marginal error of 1e-4. POT stores the kernel, so it runs only where that fits in memory."""
    x, y = x - x.mean(0), y - y.mean(0)
    if len(x) * len(y) > 3e8:
        return {"OTT-JAX": functools.partial(sinkhorn_peers.ott, x, y, 1e-4, momentum=1.5, stored=False, grid=grid, batch=256)}
    return {"POT": functools.partial(sinkhorn_peers.pot, x, y, 1e-4, dtype=np.float32, grid=grid)}


def sinkhorn_apply(x: Array, y: Array, eps: float) -> Peers:
    """The entropic map is attention, for which PyTorch has a fused kernel. The biases ride in an extra column."""
    x, y = x - x.mean(0), y - y.mean(0)
    queries, keys = np.c_[x, np.ones(len(x))], np.c_[y, -(y**2).sum(1) / 2]
    q, k = (torch.from_numpy(a).float()[None, None] for a in (queries, keys))
    return {"PyTorch": lambda: torch.nn.functional.scaled_dot_product_attention(q, k, k, scale=1 / eps)}


def sinkhorn_conjugates(x: Array, y: Array, test_x: Array, test_y: Array, eps: float) -> Peers:
    """Batched Newton on the potential plus a ridge as strong as our regulariser, to the same certificate."""
    x, y, test_x, test_y = x - x.mean(0), y - y.mean(0), test_x - x.mean(0), test_y - y.mean(0)
    biases = sinkhorn_peers.pot(x, y, 1e-3, np.float32, (eps,))
    ridge, gap = float(y.std() / x.std() / 2), float(1e-6 * x.std() * y.std())
    return {"NumPy": lambda: sinkhorn_peers.criterion(test_x, test_y * 1.5, y, biases, ridge, gap, (eps,))}


def network_apply(x: Array, networks: int = 2, width: int = 64) -> Peers:
    """The gradient of networks with our default layers, in float32."""
    d = x.shape[1]
    first, second, skip = (
        torch.rand(networks, d, d + width),
        torch.rand(networks, d + width, width // 2),
        torch.rand(networks, d, width // 2),
    )

    def gradient() -> None:
        for batch in torch.from_numpy(x).float().split(2048):
            batch.requires_grad_()
            linear = batch @ first
            hidden = torch.cat([linear[..., :d] ** 2, torch.nn.functional.softplus(linear[..., d:])], -1)
            torch.autograd.grad(hidden.sum() + torch.nn.functional.softplus(hidden @ second + batch @ skip).sum(), batch)

    return {"PyTorch": gradient}
