"""Train a small language model on a Hugging Face dataset, in batches that the device pads.

The text is the language reference that comes with Python, and each of its bytes is a token.
"""

import argparse
import math
from pydoc_data.topics import topics

import datasets
import torch
from torch import nn

import nock

LONGEST = 64


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.memory = nn.Embedding(256, 32), nn.GRU(32, 64, batch_first=True)
        self.scores = nn.Linear(64, 256)

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Return the mean loss of predicting each token from those before it."""
        scores = self.scores(self.memory(self.embedding(tokens[:, :-1]))[0])
        targets = tokens[:, 1:].masked_fill(~mask[:, 1:], -100)
        return nn.functional.cross_entropy(scores.flatten(0, 1), targets.flatten())


def tensors(batch: nock.Batch) -> list[torch.Tensor]:
    padded = batch["input_ids"].padded(LONGEST, dtype="int64", truncate=True)
    return list(map(torch.from_dlpack, padded))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    epochs = parser.parse_args().epochs
    lines = sorted({line.strip() for text in topics.values() for line in text.splitlines()})
    splits = (
        datasets.Dataset.from_dict({"text": [line for line in lines if len(line) > 1]})
        .map(lambda row: {"input_ids": list(row["text"].encode())})
        .train_test_split(0.1, seed=0)
    )
    device = "cuda" if torch.cuda.is_available() else "cpu"
    training = nock.load(splits["train"], device, rows=64, columns=["input_ids"], shuffle=True)
    testing = nock.load(splits["test"], device, rows=256, columns=["input_ids"])

    torch.manual_seed(0)
    model = Model().to(device)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for epoch in range(epochs):
        training.set_epoch(epoch)
        for tokens, mask in training.map(tensors):
            optimiser.zero_grad()
            model(tokens, mask).backward()
            optimiser.step()
        with torch.no_grad():
            loss = torch.stack([model(*each) for each in testing.map(tensors)]).mean()
        bits = loss / math.log(2)
        print(f"Epoch {epoch}: {len(training)} steps on {device}, {bits:.2f} bits a byte unseen")


if __name__ == "__main__":
    main()
