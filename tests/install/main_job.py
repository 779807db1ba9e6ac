"""The job that every install must run. It prints the CUDA device, or why there is none."""

import os

import pyarrow as pa

import nock

table = pa.table({"n": [1, None, 3]})
has_gpu = os.getenv("NOCK_REQUIRE_GPU") and os.getenv("CUDA_VISIBLE_DEVICES") != ""
for device in ("cuda" if has_gpu else "auto", "sim"):
    assert pa.table(nock.batch(table, device).to("cpu")).equals(table)
assert next(iter(nock.load(table))).to_matrix(fill=0).shape == (3, 1)
try:
    print(nock.Device("cuda"))
except nock.DeviceUnavailable as error:
    print(error)
