"""Workers that end as soon as they have sent their batches."""

import multiprocessing
import time

import pytest

import nock
from nock import _senders

from support.loading import counting, numbers_of
from support.scripts import run

SPAWN = multiprocessing.get_context("spawn")


def send(queue, device, firsts, patience):
    _senders.PATIENCE = patience
    for first in firsts:
        queue.put(nock.batch(counting(10, first), device))


def started(queue, device, firsts, patience=60):
    worker = SPAWN.Process(target=send, args=(queue, device, firsts, patience), daemon=True)
    worker.start()
    return worker


@pytest.mark.needs("ipc")
def test_every_row_arrives_at_a_slow_receiver_without_a_copy(device):
    queue, seen = SPAWN.Queue(), []
    workers = [started(queue, device, firsts) for firsts in ([0], [10, 20, 30])]
    for _ in range(4):
        batch = queue.get(timeout=60)
        time.sleep(0.2)
        assert batch.receipt.zero_copy
        seen += numbers_of([batch])[0]
    del batch
    nock.trim()
    for worker in workers:
        worker.join(30)
    assert sorted(seen) == list(range(40))
    assert [worker.exitcode for worker in workers] == [0, 0]


@pytest.mark.parametrize("start", ["fork", "forkserver"])
def test_a_forked_worker_waits_too(start):
    script = f"""
        import multiprocessing
        context = multiprocessing.get_context("{start}")
        context.set_forkserver_preload(["nock"])
        queue = context.Queue()
        code = "import nock, pyarrow; queue.put(nock.batch(pyarrow.table([[7]], 'n'), 'sim'))"
        worker = context.Process(target=exec, args=(code, dict(queue=queue)))
        worker.start()
        batch = queue.get(timeout=60)
        worker.join(0.5)
        print(batch.to_arrow().to_pylist())
        del batch
        nock.trim()
    """
    assert run(script) == "[{'n': 7}]\n"


def test_a_worker_does_not_wait_for_ever():
    queue = SPAWN.Queue()
    worker = started(queue, "sim", [0, 10], patience=0.2)
    held = queue.get(timeout=60)
    worker.join(30)
    assert worker.exitcode == 0
    for batch in (held, queue.get(timeout=60)):
        with pytest.raises(nock.ProducerError, match="has ended"):
            batch.to("cpu")
