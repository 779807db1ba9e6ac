"""PyTorch's DataLoader stops each worker as it runs out, and their device batches live on."""

import time

import pytest

import nock

from support.loading import counting, numbers_of
from support.optional import library

torch = library("torch")

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


class Uneven(torch.utils.data.IterableDataset):
    """The first worker has one batch, and the second has four."""

    def __init__(self, device):
        self.device = device

    def __iter__(self):
        firsts = range(10, 50, 10) if torch.utils.data.get_worker_info().id else [0]
        return (nock.batch(counting(10, first), self.device) for first in firsts)


@pytest.mark.needs("ipc")
def test_every_row_arrives_and_outlives_its_worker(device):
    loader = torch.utils.data.DataLoader(
        Uneven(device), batch_size=None, num_workers=2, multiprocessing_context="spawn", timeout=200
    )
    passing, batches, seen = iter(loader), [], []
    for batch in passing:
        time.sleep(0.1)
        seen += numbers_of([batch])
        batches.append(batch)
    for worker in passing._workers:
        worker.join(60)
        assert not worker.is_alive()
    assert sorted(seen) == [list(range(first, first + 10)) for first in range(0, 50, 10)]
    assert numbers_of(batches) == seen
    assert {str(batch.device) for batch in batches} == {f"{device}:0"}
