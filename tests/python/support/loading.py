"""What the tests of `nock.load` share."""

import numpy as np
import pyarrow as pa


def counting(rows, first=0):
    return pa.table({"n": np.arange(first, first + rows)})


def tables_of(batches):
    return [pa.table(batch.to("cpu")) for batch in batches]


def numbers_of(batches):
    return [table["n"].to_pylist() for table in tables_of(batches)]
