"""Three training steps in PyTorch: plain, under `nock run`, and under compute-sanitizer."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

NOCK = [sys.executable, "-m", "nock"]
# Each way has its command and its number of steps. The first step is never the median.
WAYS = {
    "plain": ([], 15),
    "cache off": (["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1"], 9),
    "nock run": ([*NOCK, "run", "--"], 15),
    "--exact": ([*NOCK, "run", "--exact", "--"], 5),
    "memcheck": (["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "compute-sanitizer"], 2),
}


def linear_layers() -> tuple[Any, Any]:
    import torch

    layers = [each for _ in range(6) for each in (torch.nn.Linear(4096, 4096), torch.nn.ReLU())]
    return torch.nn.Sequential(*layers), torch.randn(4096, 4096)


def transformer_layers() -> tuple[Any, Any]:
    import torch

    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    return torch.nn.TransformerEncoder(layer, 6).bfloat16(), torch.randn(32, 512, 1024).bfloat16()


def resnet() -> tuple[Any, Any]:
    import torch
    import torchvision

    return torchvision.models.resnet18(), torch.randn(256, 3, 224, 224)


MODELS = {
    "6 linear layers of 4,096": linear_layers,
    "6 transformer layers, bfloat16": transformer_layers,
    "ResNet-18": resnet,
}


def step_milliseconds(make: Callable[[], tuple[Any, Any]], steps: int) -> float:
    import torch

    with torch.device("cuda"):
        model, inputs = make()
    optimizer, times = torch.optim.AdamW(model.parameters()), []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        model(inputs).float().square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def measure() -> Iterator[tuple[str, str, float]]:
    for way, (command, steps) in WAYS.items():
        output = subprocess.check_output([*command, sys.executable, __file__, str(steps)])
        (line,) = (each for each in output.splitlines() if each.startswith(b"{"))
        yield from ((work, way, figure) for work, figure in json.loads(line).items())


if __name__ == "__main__":
    steps = int(sys.argv[1])
    print(json.dumps({name: step_milliseconds(make, steps) for name, make in MODELS.items()}))
