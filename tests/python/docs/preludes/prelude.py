"""The variables and files that the manual's Python examples take for granted."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import nock

zones = ["airport", "centre"]
table = pa.table(
    {
        "id": [1, 2],
        "fare": [9.5, 52.0],
        "distance": [1.2, None],
        "shared": [True, False],
        "tip": [None, 8.0],
        "zone": zones,
    }
)
Path("trips").mkdir()
for path in ("trips.parquet", "trips/0.parquet"):
    pq.write_table(table, path)
b = nock.batch(table, copy=True)
stream = None


def model(features):
    return features.sum(1)


def step(*tensors):
    assert all(len(each) == len(table) for each in tensors)
