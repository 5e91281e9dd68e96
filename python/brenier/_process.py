"""Calls to `brenier serve` over pipes. Each call has a process to itself, and idle ones are kept for the next."""

import atexit
import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._errors import BrenierError, in_python_words

PROGRAM = str(Path(__file__).with_name("bin") / ("brenier.exe" if os.name == "nt" else "brenier"))
_MOST_IDLE, _SLOTS = 4, 8

Array = NDArray[np.float64]


class Chunked(Protocol):
    """An array that is made piece by piece."""

    nbytes: int

    def chunks(self) -> Iterator[Array]: ...


Blob = bytes | NDArray[Any] | Chunked


def absolute(path: str | os.PathLike[str]) -> str:
    """A path as the process can use it, whatever its own working directory."""
    return os.path.abspath(os.path.expanduser(path))


@dataclass
class Request:
    """A JSON body, and the arrays that it refers to by number."""

    body: dict[str, Any]
    blobs: list[Blob] = field(default_factory=list)

    def attach(self, blob: Blob | None) -> int | None:
        if blob is None:
            return None
        self.blobs.append(blob)
        return len(self.blobs) - 1

    def but(self, **changes: Any) -> Request:
        return Request({**self.body, **changes}, list(self.blobs))


# A listener is given each message before the result, and returns any arrays to answer it with.
Listener = Callable[[dict[str, Any], list[Array]], list[Blob] | None]


class _Process:
    def __init__(self) -> None:
        # In a group of its own it survives a Ctrl-C at the prompt. It ends when its input closes, so it never outlives Python.
        self.child = subprocess.Popen(
            [PROGRAM, "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self.child.stdin and self.child.stdout and self.child.stderr
        self.input, self.output, self.errors = self.child.stdin, self.child.stdout, self.child.stderr
        if sys.platform == "linux":
            import fcntl

            with contextlib.suppress(OSError):  # wider pipes move large arrays faster, where the system allows them
                for pipe in (self.input, self.output):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
        self.slots: dict[bytes, int] = {}  # the models it holds, least recently used first

    def slot_for(self, model: bytes) -> tuple[int, bool]:
        """Where the model belongs, and whether it is there already."""
        held = model in self.slots
        slot = len(self.slots)
        if held or slot == _SLOTS:
            slot = self.slots.pop(model if held else next(iter(self.slots)))
        self.slots[model] = slot
        return slot, held

    def send(self, body: Any, blobs: list[Blob]) -> None:
        sizes = [len(blob) if isinstance(blob, bytes) else blob.nbytes for blob in blobs]
        self.input.write(json.dumps({"body": body, "sizes": sizes}).encode() + b"\n")
        for blob in blobs:
            for piece in [blob] if isinstance(blob, bytes | np.ndarray) else blob.chunks():
                self.input.write(piece if isinstance(piece, bytes) else piece.reshape(-1).data)
        self.input.flush()

    def receive(self) -> tuple[dict[str, Any], list[NDArray[Any]]]:
        line = self.output.readline()
        if not line.endswith(b"\n"):
            raise BrokenPipeError
        message = json.loads(line)
        blobs = [np.empty(size, np.uint8) for size in message["sizes"]]
        if any(self.output.readinto(blob.data) != len(blob) for blob in blobs):  # type: ignore[attr-defined]
            raise BrokenPipeError
        return message["body"], blobs

    def close(self) -> str:
        """Ends the process and returns its last words."""
        self.child.kill()
        self.child.wait()
        words = self.errors.read(500).decode(errors="replace")
        for pipe in (self.input, self.output, self.errors):
            with contextlib.suppress(OSError):
                pipe.close()
        return words


_idle: list[_Process] = []
_busy: dict[_Process, str | None] = {}  # with the Owner of the request in hand


def abandon(owner: str) -> None:
    """Ends the requests of an owner that other threads are waiting on."""
    for process, its_owner in _busy.copy().items():
        if its_owner == owner:
            process.child.kill()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


if hasattr(os, "register_at_fork"):
    for processes in (_idle, _busy):  # a child must not talk over its parent's pipes
        os.register_at_fork(after_in_child=processes.clear)


@contextlib.contextmanager
def _borrow(owner: str | None) -> Iterator[_Process]:
    try:
        while (process := _idle.pop()).child.poll() is not None:
            process.close()
    except IndexError:
        process = _Process()
    try:
        _busy[process] = owner
        yield process
    except BrokenPipeError:
        words = process.close()
        raise RuntimeError(f"brenier ended with status {process.child.returncode}, perhaps for lack of memory. {words}") from None
    except BaseException:  # Ctrl-C above all: the process is in mid-request
        process.close()
        raise
    finally:
        _busy.pop(process, None)
    if len(_idle) < _MOST_IDLE:
        _idle.append(process)
    else:
        process.close()


def call(request: Request, model: bytes | None = None, listener: Listener | None = None) -> tuple[Any, list[NDArray[Any]]]:
    """Returns a request's result and its blobs, as arrays of bytes. The model is sent only to a process that lacks it."""
    with _borrow(request.body.get("Owner")) as process:
        if model is not None:
            slot, held = process.slot_for(model)
            request = request.but(Slot=slot)
            request.body["Model"] = request.attach(None if held else model)
        process.send(request.body, request.blobs)
        while True:
            body, blobs = process.receive()
            if "result" in body or "error" in body:
                break
            answer = listener(body, [blob.view(np.float64) for blob in blobs]) if listener else None
            if answer is not None:
                process.send(None, answer)
        if "error" in body:
            process.slots.clear()  # the model may not have arrived
    if "error" in body:
        raise _exception(body["errno"], body["error"])
    return body["result"], blobs


def _exception(code: int, message: str) -> Exception:
    if not code:
        advice = "; missing=np.nan leaves such rows out of a fit, and keep_missing=True passes them through transform"
        return BrenierError(in_python_words(message) + advice * (" is NaN; " in message))
    if os.name == "nt":  # the code is Win32's, from which Python finds the errno and the subclass
        return OSError(0, message, None, code)
    return OSError(code, message)
