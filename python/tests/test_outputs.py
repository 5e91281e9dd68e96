"""Pipes, terminals and signals, which a script of the command line cannot set up."""

import os
import signal
import subprocess

import numpy as np
import pytest

import brenier
from brenier._process import PROGRAM

pytestmark = pytest.mark.skipif(os.name == "nt", reason="these are POSIX's")
FIT = [PROGRAM, "fit", "x.csv", "x.csv", "--candidate", "gaussian"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{a},{b},\x1b[31m\n" for a, b in np.random.default_rng(0).normal(size=(12, 2)))
    (tmp_path / "x.csv").write_text("a,b,note\n" + rows)
    subprocess.run([*FIT, "-o", "map"], check=True, capture_output=True)


def test_a_closed_pipe_loses_no_file():
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([*FIT, "-o", "second", "--report", "report.html"], stdout=writer)
    assert {"second", "report.html"} <= set(os.listdir())


def test_outputs_may_not_clash_under_another_spelling(tmp_path):
    os.symlink("new", "link")
    for spelling in (tmp_path / "new", "link"):
        assert b"would overwrite" in subprocess.run([*FIT, "-o", "new", "--report", spelling], capture_output=True).stderr
    assert not os.path.exists("new")


def test_a_terminal_gets_no_escape_codes_but_a_log_gets_everything(tmp_path):
    screen, terminal = os.openpty()
    subprocess.run([PROGRAM, "apply", "map", "x.csv"], stdout=terminal, check=True)
    assert b"\x1b" not in os.read(screen, 4096)
    (tmp_path / "log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([PROGRAM, "apply", "map", "x.csv", "-o", "/dev/stdout"], stdout=log, check=True)
    assert (tmp_path / "log").read_text().startswith("earlier\na,b,note\n")
    assert (tmp_path / "log").read_text().count("\x1b") == 12


def test_a_hang_up_leaves_no_file():
    command = [PROGRAM, "apply", "map", "-", "-o", "out.csv"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    ) as process:
        process.stdin.write(b"0.5,0.25\n" * 500_000)  # more than a pipe holds, so the output has been started
        process.stdin.flush()
        process.send_signal(signal.SIGHUP)
        assert b"no output was changed" in process.stderr.read()
    assert sorted(os.listdir()) == ["map", "x.csv"]


def test_the_program_and_the_package_are_one_release():
    assert subprocess.run([PROGRAM, "--version"], capture_output=True, text=True).stdout.split()[2] == brenier.__version__
