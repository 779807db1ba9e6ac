"""Train a click-through model on Parquet files. Stop it at any time, and it goes on from there.

python examples/clicks.py
torchrun --standalone --nproc-per-node 2 examples/clicks.py
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import torch.distributed as dist
from torch import nn

import nock

NUMBERS = ["price", "position"]
IDS = ["user", "ad"]
BUCKETS = 2**14
HASHES = dict.fromkeys([*IDS, "tags"], nock.Hash(BUCKETS))


def write_made_up_log(path: Path, rows: int = 200_000) -> None:
    """Each ad and each tag has its own appeal, and a lower position gets fewer clicks."""
    rng = np.random.default_rng(0)
    ads, position = rng.integers(500, size=rows), rng.integers(5, size=rows)
    offsets = np.cumsum([0, *rng.integers(1, 4, size=rows)])
    tags = rng.integers(50, size=offsets[-1])
    appeal = rng.normal(size=500)[ads] + np.add.reduceat(rng.normal(size=50)[tags], offsets[:-1])
    log = {
        "user": [f"user-{each:x}" for each in rng.integers(2000, size=rows)],
        "ad": [f"ad-{each:x}" for each in ads],
        "tags": pa.ListArray.from_arrays(offsets, [f"tag-{each}" for each in tags]),
        "price": pa.array(rng.random(rows), mask=rng.random(rows) < 0.1),
        "position": position,
        "clicked": appeal - position / 2 > rng.logistic(size=rows),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(log), path, row_group_size=2000)


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.ids, self.tags = nn.Embedding(BUCKETS, 8), nn.EmbeddingBag(BUCKETS, 8, mode="sum")
        self.layers = nn.Sequential(nn.Linear(len(NUMBERS) + 24, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, batch: nock.Batch) -> torch.Tensor:
        numbers = torch.from_dlpack(batch.to_matrix(NUMBERS, fill=0))
        ids = torch.from_dlpack(batch.to_matrix(IDS, dtype="int64"))
        tags, offsets = map(torch.from_dlpack, batch["tags"].ragged(dtype="int64"))
        parts = [numbers, self.ids(ids).flatten(1), self.tags(tags, offsets[:-1])]
        return self.layers(torch.cat(parts, 1)).squeeze(1)


def train(model: Model, source: Path, device: str, checkpoint: Path, epochs: int) -> None:
    loader = nock.load(
        source, device, rows=1024, shuffle=True, categories=HASHES, shard="auto", remainder="drop"
    )
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    parts = {"model": model, "optimiser": optimiser, "loader": loader}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, "cpu").items():
            parts[name].load_state_dict(state)
    shared = nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model
    for epoch in range(loader.state_dict()["epoch"], epochs):
        loader.set_epoch(epoch)
        for step, batch in enumerate(loader, 1):
            clicked = torch.from_dlpack(batch["clicked"].to_tensor("float32"))
            loss = nn.functional.binary_cross_entropy_with_logits(shared(batch), clicked)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            if step % 50 == 0 and os.environ.get("RANK", "0") == "0":
                partial = checkpoint.with_suffix(".partial")
                torch.save({name: each.state_dict() for name, each in parts.items()}, partial)
                partial.replace(checkpoint)
                print(f"Epoch {epoch}: saved a checkpoint at a loss of {loss:.3f}", flush=True)


def predict(model: Model, source: Path, device: str, result: Path) -> None:
    scored = []
    # These batches keep their strings, since a hash cannot give an id back.
    for batch in nock.load(source, device, rows=65_536):
        codes = {name: batch[name].encode(hashed) for name, hashed in HASHES.items()}
        with torch.no_grad():
            chance = model(nock.batch({name: batch[name] for name in NUMBERS} | codes)).sigmoid()
        scored.append(
            nock.batch({name: batch[name] for name in IDS} | {"chance": chance}).to_arrow()
        )
    pq.write_table(pa.Table.from_batches(scored), result)
    print(f"The predictions, made on {device}, are in {result}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("build/clicks"))
    parser.add_argument("--epochs", type=int, default=2)
    arguments = parser.parse_args()
    source, is_first = arguments.folder / "log.parquet", os.environ.get("RANK", "0") == "0"
    gpus, local_rank = torch.cuda.device_count(), int(os.environ.get("LOCAL_RANK", "0"))
    device = f"cuda:{local_rank % gpus}" if gpus else "cpu"
    if gpus:
        torch.cuda.set_device(device)
    if is_first and not source.exists():
        write_made_up_log(source)
    if "RANK" in os.environ:
        # NCCL needs a GPU for each rank.
        dist.init_process_group("nccl" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "gloo")
        dist.barrier()

    torch.manual_seed(0)
    model = Model().to(device)
    train(model, source, device, arguments.folder / "checkpoint.pt", arguments.epochs)
    if is_first:
        predict(model, source, device, arguments.folder / "predictions.parquet")
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
