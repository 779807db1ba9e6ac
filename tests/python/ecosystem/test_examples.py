"""The examples that train or scale out. `make test-examples` installs what they need."""

import os
import re
import socket
import subprocess
import sys

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from support.optional import library
from support.paths import ROOT

EXAMPLES = ROOT / "examples"
FLIGHTS = 336_776
LOOPBACK_ONLY = {
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "RAY_ADDRESS": "local",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def run(*arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(
        command, env=os.environ | LOOPBACK_ONLY, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def torchrun(ranks):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = ["--master-addr=127.0.0.1", f"--master-port={probe.getsockname()[1]}"]
    return ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *address]


def chances_in(folder):
    log, scored = (pq.read_table(folder / f"{name}.parquet") for name in ("log", "predictions"))
    assert scored.select(["user", "ad"]).equals(log.select(["user", "ad"]))
    chances, clicked = scored["chance"].to_numpy(), log["clicked"].to_numpy()
    assert np.mean((chances - clicked) ** 2) < 0.75 * np.var(clicked)
    return chances


def test_a_click_model_that_resumes_ends_as_one_that_never_stopped(tmp_path):
    library("torch")
    run(EXAMPLES / "clicks.py", tmp_path, "--epochs=1")
    uninterrupted = chances_in(tmp_path)
    # The last checkpoint is from step 150 of 195, so the next run saves no other.
    assert "checkpoint" not in run(EXAMPLES / "clicks.py", tmp_path, "--epochs=1")
    # A GPU sums the embeddings' gradients in any order.
    assert np.abs(chances_in(tmp_path) - uninterrupted).mean() < 1e-3


def test_one_rank_goes_on_from_the_checkpoint_of_two(tmp_path):
    library("torch")
    assert run(*torchrun(2), EXAMPLES / "clicks.py", tmp_path, "--epochs=1").count("saved") == 1
    chances_in(tmp_path)
    # Two ranks saved after 100 of the 195 batches.
    assert run(EXAMPLES / "clicks.py", tmp_path, "--epochs=1").count("saved") == 1
    chances_in(tmp_path)


def test_the_language_model_beats_the_bytes_own_frequencies():
    library("torch")
    library("datasets")
    output = run(EXAMPLES / "language_model.py", "--epochs=1")
    assert 1 < float(re.search(r"([\d.]+) bits", output)[1]) < 4


def test_two_ray_workers_see_each_flight_once(tmp_path):
    library("ray")
    output = run(EXAMPLES / "ray_data.py", tmp_path)
    processes, flights, miles = zip(
        *re.findall(r"Process (\d+): (\d+) flights, (\d+)", output), strict=True
    )
    assert (len(set(processes)), flights) == (2, (str(FLIGHTS // 2),) * 2)
    assert (
        sum(map(int, miles))
        == pc.sum(pq.read_table(tmp_path / "flights.parquet")["distance"]).as_py()
    )
