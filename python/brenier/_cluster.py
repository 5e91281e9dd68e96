"""Fitting candidates on an executor. Each task returns its files, so the machines need no shared disk."""

import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from ._arrays import is_a
from ._process import Request, abandon, call
from ._progress import Progress


def with_options(request: Request, **changes: Any) -> Request:
    return request.but(Options={**request.body["Options"], **changes})


def _fit_shard(request: Request, shard: int, shards: int) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="brenier-") as folder:
        call(with_options(request, Workdir=folder).but(Op="shard", Shard=shard, Shards=shards))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*.safetensors")}


def _identity(request: Request) -> Request:
    return request


def fill_workdir(request: Request, executor: Any, progress: Progress, seconds: float | None) -> None:
    """Runs the fits that the request's work directory lacks, and gives up on those not done within the seconds."""
    deadline = None if seconds is None else time.monotonic() + seconds
    plan, _ = call(request.but(Op="pending"))
    pending = plan["pending"] or []
    request = request.but(Owner=uuid.uuid4().hex)
    shared, options = request, {}
    if is_a(executor, "distributed", "Client"):
        # The samples travel once. Unlike scattered data, a task's result is made again if its worker dies.
        options = {"pure": False}
        shared = executor.submit(_identity, request, **options)
    futures = [executor.submit(_fit_shard, shared, shard, plan["shards"], **options) for shard in pending]
    try:
        for done, future in enumerate(futures):
            progress.show("fitting on the executor", done, len(futures))
            try:
                files = future.result(None if deadline is None else max(deadline - time.monotonic(), 1e-3))
            except TimeoutError:
                continue
            for name, content in files.items():  # a file cut short by a kill fails its checksum, and is fitted again
                path = Path(request.body["Options"]["Workdir"], name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
    finally:
        for future in futures:
            future.cancel()
        abandon(request.body["Owner"])
