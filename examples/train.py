"""Learn from Parquet how late a flight will arrive, and write the predictions to Parquet."""

import argparse
import math
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from flights import read_flights

import nock

# Each with a typical size, to scale it by.
NUMBERS = {"month": 12, "hour": 24, "distance": 2000, "dep_delay": 60}
CATEGORIES = ["carrier", "origin", "dest"]
TARGET = "arr_delay"
MINUTES = 60


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.register_buffer("scales", torch.tensor(list(NUMBERS.values())))
        # One more for nock's code for an unknown value.
        self.embeddings = torch.nn.ModuleList(torch.nn.Embedding(size + 1, 4) for size in sizes)
        inputs = len(NUMBERS) + 4 * len(sizes)
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(inputs, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)
        )

    def forward(self, batch: nock.Batch) -> torch.Tensor:
        parts = [torch.from_dlpack(batch.to_matrix(list(NUMBERS), fill=0)) / self.scales]
        for name, embedding in zip(CATEGORIES, self.embeddings, strict=True):
            parts.append(embedding(torch.from_dlpack(batch[name].codes())))
        return MINUTES * self.layers(torch.cat(parts, dim=1)).squeeze(1)


def squared_error(predicted: torch.Tensor, batch: nock.Batch) -> torch.Tensor:
    """A cancelled flight has no delay, and does not count."""
    actual = torch.from_dlpack(batch[TARGET].to_tensor("float32", fill=0))
    known = torch.from_dlpack(batch[TARGET].mask())
    return ((predicted - actual) ** 2 * known).sum() / known.sum().clamp(min=1)


def prepare(path: Path) -> dict[str, nock.Vocabulary]:
    """Writes the flights to `path` if they are not there, and returns their categories."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(read_flights(), path, row_group_size=10_000)
    table = pq.read_table(path, columns=CATEGORIES)
    return {name: nock.Vocabulary(pc.unique(table[name]).sort()) for name in CATEGORIES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("build/flights"))
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    source, result = arguments.folder / "flights.parquet", arguments.folder / "predictions.parquet"
    categories = prepare(source)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    model = Model([each.unknown for each in categories.values()]).to(device)
    optimiser = torch.optim.Adam(model.parameters(), 0.003)

    columns = [*NUMBERS, *CATEGORIES, TARGET]
    training = nock.load(
        source, device, rows=1024, columns=columns, shuffle=True, categories=categories
    )
    for epoch in range(arguments.epochs):
        training.set_epoch(epoch)
        losses = []
        for batch in training:
            loss = squared_error(model(batch), batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
        print(f"Epoch {epoch}: off by {math.sqrt(torch.stack(losses).mean()):.1f} minutes (RMS)")

    # These batches keep their strings, since codes cannot give back a value that was unknown.
    everything = nock.load(source, device, rows=65_536)
    kept = ["time_hour", "carrier", "flight", TARGET]
    schema = pa.schema([*map(pq.read_schema(source).field, kept), ("predicted", pa.float32())])
    with pq.ParquetWriter(result, schema) as writer, torch.no_grad():
        for batch in everything:
            codes = {name: batch[name].encode(categories[name]) for name in CATEGORIES}
            predicted = model(nock.batch({name: batch[name] for name in NUMBERS} | codes))
            scored = nock.batch({name: batch[name] for name in kept} | {"predicted": predicted})
            writer.write_table(pa.table(scored.to("cpu")))
    print(f"{pq.read_metadata(result).num_rows:,} predictions, made on {device}, are in {result}")


if __name__ == "__main__":
    main()
