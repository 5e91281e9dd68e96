"""The paper's min-max training against the same network in PyTorch, and our default network against OTT-JAX's neural dual.

Usage: bench/run networks [FOLDER], where FOLDER has source.npy, target.npy, eval_x.npy and eval_y.npy.
"""

import functools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
import torch
from harness import Array, draw, fastest, fit, save
from ott.neural.methods import neuraldual
from ott.neural.networks import icnn, potentials
from torch import nn
from torch.nn.functional import softplus

BATCH, INNER_STEPS, EPOCHS = 60, 25, 6


class Network(nn.Module):
    def __init__(self, d: int, width: int) -> None:
        super().__init__()
        self.skips = nn.ModuleList(nn.Linear(d, size) for size in (width, width, width, d))
        self.convex = nn.ModuleList(nn.Linear(width, size, bias=False) for size in (width, width, 1))
        self.clip()

    def forward(self, x: Any) -> Any:
        z = softplus(self.skips[0](x)) ** 2 / 2
        for skip, convex in zip(self.skips[1:3], self.convex[:2], strict=True):
            z = softplus(convex(z) + skip(x))
        return self.convex[2](z)[:, 0] + (self.skips[3](x) ** 2).sum(1) / 2

    @torch.no_grad()
    def clip(self) -> None:
        for layer in self.convex:
            layer.weight.clamp_(min=0)


def torch_min_max(x: Array, y: Array, width: int, threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    source, target = (torch.tensor((s - s.mean(0)) / s.std(0).mean(), dtype=torch.float32) for s in (x, y))
    f, g = Network(x.shape[1], width), Network(x.shape[1], width)
    on_f, on_g = (torch.optim.Adam(net.parameters(), 1e-4, (0.5, 0.99), fused=True) for net in (f, g))
    for _ in range(EPOCHS * (len(x) // BATCH)):
        batch = target[torch.randint(len(y), (BATCH,))].requires_grad_()
        f.requires_grad_(False)
        for _ in range(INNER_STEPS):
            (z,) = torch.autograd.grad(g(batch).sum(), batch, create_graph=True)
            on_g.zero_grad()
            (f(z) - (z * batch).sum(1)).mean().backward(inputs=list(g.parameters()))
            on_g.step()
            g.clip()
        f.requires_grad_(True)
        (z,) = torch.autograd.grad(g(batch).sum(), batch)
        on_f.zero_grad()
        (f(source[torch.randint(len(x), (BATCH,))]).mean() - f(z).mean()).backward()
        on_f.step()
        f.clip()


def paper_training(folder: Path) -> None:
    (x, y), (test_x, test_y) = draw("tensorised", 1024, 8, 0), draw("tensorised", 16, 8, 1)
    source, target, test_source, test_target = save(folder, x=x, y=y, test_x=test_x, test_y=test_y)
    ours = theirs = 0.0
    for width in (64, 128, 256):
        spec = f"icnn:recipe=paper:width={width}:epochs={EPOCHS}"
        run = functools.partial(
            fit, folder, source, target, "--test-source", test_source, "--test-target", test_target, "--candidate", spec
        )
        our_time = fastest(run, 2)[0]
        their_time = min(fastest(functools.partial(torch_min_max, x, y, width, threads), 1)[0] for threads in (1, 2))
        print(f"width {width}, {EPOCHS} epochs: brenier {our_time:.2f} s, PyTorch {their_time:.2f} s", flush=True)
        ours, theirs = ours + our_time, theirs + their_time
    print(f"all three widths: {theirs / ours:.1f}x")


def neural_dual(data: Path, folder: Path) -> None:
    x, y, fresh, truth = (np.load(data / f"{name}.npy") for name in ("source", "target", "eval_x", "eval_y"))

    def uvp(images: Array) -> float:
        return float(100 * ((images - truth) ** 2).sum(1).mean() / truth.var(0).sum())

    seconds, _ = fastest(lambda: fit(folder, str(data / "source.npy"), str(data / "target.npy"), "--candidate", "icnn"), 1)
    subprocess.run(["brenier", "apply", folder / "map.safetensors", data / "eval_x.npy", "-o", folder / "moved.npy"], check=True)
    print(f"brenier icnn: L2-UVP {uvp(np.load(folder / 'moved.npy')):.2f} in {seconds:.0f} s", flush=True)

    def batches(points: Array, seed: int) -> Iterator[Any]:
        rng = np.random.default_rng(seed)
        while True:
            yield jax.numpy.asarray(points[rng.integers(len(points), size=256)], dtype="float32")

    steps = 500  # about as long as our fit takes, and a little more
    start, d, rate = time.perf_counter(), x.shape[1], optax.cosine_decay_schedule(1e-3, steps, 1e-2)
    solver = neuraldual.W2NeuralDual(
        d,
        icnn.ICNN(dim_data=d, dim_hidden=[64, 64, 64], pos_weights=True),
        potentials.PotentialMLP(dim_hidden=[64, 64, 64], is_potential=False),
        optax.adam(rate, b1=0.5, b2=0.9),
        optax.adam(rate, b1=0.5, b2=0.9),
        num_train_iters=steps,
        conjugate_solver=None,  # on a CPU its inner L-BFGS takes seconds a step; the second network stands in for it
        amortization_loss="objective",
        num_inner_iters=10,
        parallel_updates=False,
    )
    duals = solver(batches(x, 0), batches(y, 1), batches(x, 2), batches(y, 3))
    images = np.asarray(duals.transport(jax.numpy.asarray(fresh, dtype="float32")))
    print(f"OTT-JAX neural dual, {steps} steps: L2-UVP {uvp(images):.2f} in {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if len(sys.argv) > 1:
            neural_dual(Path(sys.argv[1]), Path(scratch))
        else:
            paper_training(Path(scratch))
