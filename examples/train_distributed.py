"""The model of train.py, on several ranks that each read their own part of the file.

torchrun --standalone --nproc-per-node 2 examples/train_distributed.py
"""

import argparse
import math
import os
from pathlib import Path

import torch
import torch.distributed as dist
from train import CATEGORIES, NUMBERS, TARGET, Model, prepare, squared_error

import nock


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("build/flights"))
    source = parser.parse_args().folder / "flights.parquet"
    gpus, local_rank = torch.cuda.device_count(), int(os.environ["LOCAL_RANK"])
    device = f"cuda:{local_rank % gpus}" if gpus else "cpu"
    if gpus:
        torch.cuda.set_device(device)
    # NCCL needs a GPU for each rank.
    dist.init_process_group("nccl" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "gloo")
    if local_rank == 0:
        prepare(source)
    dist.barrier()
    categories = prepare(source)

    model = Model([each.unknown for each in categories.values()]).to(device)
    shared = torch.nn.parallel.DistributedDataParallel(model)
    optimiser = torch.optim.Adam(shared.parameters(), 0.003)
    # Each step waits for every rank, so all must have as many batches.
    loader = nock.load(
        source,
        device,
        rows=1024,
        columns=[*NUMBERS, *CATEGORIES, TARGET],
        shuffle=True,
        shard=(dist.get_rank(), dist.get_world_size()),
        remainder="pad",
        categories=categories,
    )
    for epoch in range(2):
        loader.set_epoch(epoch)
        losses = []
        for batch in loader:
            loss = squared_error(shared(batch), batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
        error = math.sqrt(torch.stack(losses).mean())
        line = f"Rank {dist.get_rank()}, epoch {epoch}: {len(losses)} steps, off by {error:.1f} min"
        print(line + "\n", end="")  # One write, so that the ranks' lines do not mix.
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
