"""nock feeds PyTorch, and imports its tensors, under its other allocators and its CUDA graphs."""

import pytest

from support.backends import python

pytestmark = pytest.mark.gpu

PRELUDE = """
import numpy as np, pyarrow as pa, torch, nock
ROWS, STEPS = 1000, 8
VALUES = np.arange(ROWS * STEPS, dtype=np.float32)
batches = nock.load(pa.table({"x": VALUES}), "cuda", rows=ROWS)
def read(columns):
    return np.concatenate([np.asarray(column) for column in columns])
"""

# A result of 64 MB spans several of the pieces that an expandable segment maps. Its write is late,
# and PyTorch would hand its memory to the next step if nock let go of it early.
ALLOCATOR = """
copies = []
for batch in batches:
    torch.cuda._sleep(20_000_000)
    wide = (torch.from_dlpack(batch["x"]) * 2).repeat(16_000)
    column = nock.column(wide, copy=False)
    assert torch.from_dlpack(column).data_ptr() == wide.data_ptr()
    copies.append(column.slice(len(column) - ROWS).to(copy=True))
    del wide, column
    torch.full((16_000 * ROWS,), -1.0, device="cuda")
np.testing.assert_array_equal(read(copies), VALUES * 2)
"""

# A replay overwrites the graph's last result, so nock only borrows it.
GRAPHS = """
step = torch.compile(lambda x: x * 2 + 1, backend="cudagraphs")
replays, replay = [], torch.cuda.CUDAGraph.replay
torch.cuda.CUDAGraph.replay = lambda graph: (replays.append(1), replay(graph))[1]
results = []
for batch in batches:
    torch.compiler.cudagraph_mark_step_begin()
    results.append(nock.column(step(torch.from_dlpack(batch["x"])), borrowed=True))
np.testing.assert_array_equal(read(results), VALUES * 2 + 1)
assert replays, "PyTorch replayed no graph"
"""


@pytest.mark.parametrize(
    ("setting", "is_in_use"),
    [
        (
            "expandable_segments:True",
            "any(it['is_expandable'] for it in torch.cuda.memory_snapshot())",
        ),
        ("backend:cudaMallocAsync", "torch.cuda.get_allocator_backend() == 'cudaMallocAsync'"),
    ],
    ids=["expandable_segments", "cudaMallocAsync"],
)
def test_another_allocator(setting, is_in_use):
    python("-c", f"{PRELUDE}{ALLOCATOR}assert {is_in_use}", PYTORCH_CUDA_ALLOC_CONF=setting)


def test_a_compiled_step_with_cuda_graphs():
    python("-c", PRELUDE + GRAPHS)
