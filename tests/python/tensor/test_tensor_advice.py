"""A refusal names its column and its type, and its advice works."""

import decimal
import re

import pyarrow as pa
import pytest

import nock

from support.tensors import read

HASH = nock.Hash(8)
WORDS = pa.array(["a"]).dictionary_encode()


def to_tensor(batch):
    return batch["x"].to_tensor()


def encoded(batch):
    return batch["x"].encode(HASH).to_tensor()


@pytest.mark.parametrize(
    ("array", "call", "advice", "followed"),
    [
        (pa.array(["a"]), to_tensor, "encode it first", encoded),
        (pa.array([b"a"], pa.binary(1)), to_tensor, "encode it first", encoded),
        (pa.array(["a"]), nock.Batch.to_matrix, "use ragged()", lambda b: b["x"].ragged()[0]),
        (pa.array([["a"]]), to_tensor, "encode it first", encoded),
        (pa.array([["a"]], pa.list_(pa.string(), 1)), to_tensor, "encode it first", encoded),
        (pa.ListArray.from_arrays([0, 1], WORDS), to_tensor, "encode it first", encoded),
        (
            pa.array([["a"]]),
            lambda b: b["x"].padded(),
            "encode it first",
            lambda b: b["x"].encode(HASH).padded()[0],
        ),
        (WORDS, nock.Batch.to_matrix, "codes()", lambda b: b["x"].codes()),
        (
            pa.array([5]),
            lambda b: b["x"].codes(),
            "encode it",
            lambda b: b["x"].encode(HASH).codes(),
        ),
        (
            pa.array([{"name": "a", "born": {"year": 1}}]),
            nock.Batch.to_matrix,
            "such as 'x.born.year'",
            lambda b: b.to_matrix(["x.born.year"]),
        ),
        (
            pa.array([1], pa.timestamp("ms", "UTC")),
            nock.Batch.to_matrix,
            "set temporal_floats",
            lambda b: b.to_matrix(temporal_floats=True),
        ),
        (
            pa.array([decimal.Decimal("1.5")]),
            lambda b: b["x"].to_tensor("int64"),
            "only to floats",
            lambda b: b["x"].to_tensor("float32"),
        ),
    ],
)
def test_the_advice_works(array, call, advice, followed):
    batch = nock.batch({"x": array})
    with pytest.raises(
        nock.Unsupported, match=f"column 'x'.*{re.escape(str(array.type))}"
    ) as error:
        call(batch)
    assert advice in str(error.value)
    assert len(read(followed(batch))) == 1


@pytest.mark.parametrize(
    ("array", "method"),
    [
        (pa.array([[{"a": 1}]]), "to_tensor"),
        (pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "ragged"),
        (pa.array([0.5]), "codes"),
        (pa.array([0.5]), "ragged"),
        (pa.array(["a"]), "padded"),
    ],
)
def test_no_advice_is_given_where_none_would_work(array, method):
    with pytest.raises(nock.Unsupported, match=f"'x'.*it is {re.escape(str(array.type))}[^;]*$"):
        getattr(nock.batch({"x": array})["x"], method)()
