import concurrent.futures
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import distributed
import numpy as np
import psutil
import pytest

import brenier

CANDIDATES = ["gaussian", "sinkhorn", "ssnb:l=0.5:L=4", "icnn:recipe=smooth:steps=100", "stack"]


@pytest.fixture(scope="module")
def local(samples):
    return brenier.TransportMap(CANDIDATES).fit(*samples[:2])


def assert_same_ranking(model, local):
    assert model.selected_ == local.selected_
    assert {c["id"]: c["score"] for c in model.leaderboard_} == pytest.approx({c["id"]: c["score"] for c in local.leaderboard_}, abs=1e-4)


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def test_a_process_pool_fills_the_work_directory_once(samples, local, tmp_path):
    with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        model = brenier.TransportMap(CANDIDATES, executor=pool, workdir=tmp_path).fit(*samples[:2])
    assert_same_ranking(model, local)
    assert_same_ranking(model.fit(*samples[:2]), local)  # the pool is shut, so nothing may be submitted


def test_dask_survives_a_killed_worker(samples, local, tmp_path):
    with distributed.Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        victim, killed = next(iter(client.run(os.getpid).values())), []

        def kill():
            until(lambda: list(tmp_path.rglob("*.safetensors")))
            os.kill(victim, signal.SIGKILL)
            killed.append(len(list(tmp_path.rglob("*.safetensors"))))

        killer = threading.Thread(target=kill)
        killer.start()
        model = brenier.TransportMap(CANDIDATES, executor=client, workdir=tmp_path).fit(*samples[:2])
        killer.join()
    assert killed[0] < 36, "the kill came after the last task"
    assert_same_ranking(model, local)


def test_a_budget_ends_the_tasks_on_a_thread_pool(samples):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:  # leaving it waits for every task
        model = brenier.TransportMap(["gaussian", "icnn:epochs=10000"], executor=pool, budget=1).fit(*samples[:2])
    assert model.leaderboard_[-1]["reason"] == "the budget ran out"


def test_threads_and_forks_do_not_share_a_pipe(samples, local):
    batches = [samples[2][k::8] for k in range(8)] * 5
    expected = [local.transform(batch) for batch in batches]
    script = (
        "import brenier, multiprocessing as m, numpy as np\n"
        "x = np.random.default_rng(0).normal(size=(99, 2)); t = brenier.TransportMap('gaussian').fit(x, x + 1)\n"
        "with m.get_context('fork').Pool(3) as p: assert np.allclose(p.map(t.transform, [x[k:k+1] for k in range(99)]), x[:, None] + 1)\n"
        "assert np.allclose(t.transform(x), x + 1)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(np.concatenate(list(pool.map(local.transform, batches))), np.concatenate(expected))


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(blow):
    script = (
        "import brenier, numpy as np, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "brenier.TransportMap('icnn:steps=100000', progress=True).fit(*np.random.default_rng(0).normal(size=(2, 5000, 16)))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as python:
        python.stderr.read(1)  # the bar shows that the fit has begun
        (child,) = [child for child in psutil.Process(python.pid).children() if child.name() == "brenier"]
        python.send_signal(blow)
        assert (b"KeyboardInterrupt" in python.communicate(timeout=60)[1]) == (blow == signal.SIGINT)
    until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
