"""`encode`, against PyArrow's values and another MurmurHash3."""

import pickle
import random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nock

from support.random_tables import BINARY, TEXT, random_array
from support.tensors import read

PLAIN = st.sampled_from([*TEXT, *BINARY, pa.binary(3), pa.int8(), pa.uint16(), pa.uint64()])
VALUES = PLAIN | st.builds(pa.dictionary, st.sampled_from([pa.int8(), pa.uint64()]), PLAIN)
LISTS = [pa.list_, pa.large_list, pa.list_view, lambda kind: pa.list_(kind, 2)]
TYPES = st.recursive(VALUES, lambda it: st.one_of(*map(it.map, LISTS)), max_leaves=3)


def mapped(code_of, value):
    if isinstance(value, list):
        return [mapped(code_of, each) for each in value]
    return None if value is None else code_of(value)


def codes(column, categories):
    encoded = pa.array(column.encode(categories).to("cpu"))
    encoded.validate(full=True)
    return encoded.to_pylist()


def bytes_of(value):
    if isinstance(value, int):
        return (value % 2**64).to_bytes(8, "little")
    return value.encode() if isinstance(value, str) else value


@settings(max_examples=60)
@given(kind=TYPES, seed=st.integers(0, 2**32 - 1), buckets=st.integers(1, 2**31))
def test_any_slice_of_any_column_gets_its_codes(device, kind, seed, buckets):
    mmh3 = pytest.importorskip("mmh3")
    array = random_array(kind, 40, random.Random(seed))
    column, values = nock.column(array, device).slice(3, 30), array[3:33].to_pylist()
    assert codes(column, nock.Hash(buckets, seed)) == mapped(
        lambda value: mmh3.hash(bytes_of(value), seed, signed=False) % buckets, values
    )
    ids = {}
    mapped(lambda value: ids.setdefault(value, 2 * len(ids)), values[:9])
    if ids:
        vocabulary = nock.Vocabulary(ids)
        assert vocabulary.unknown == 2 * len(ids) - 1
        assert codes(column, vocabulary) == mapped(lambda it: ids.get(it, 2 * len(ids) - 1), values)
    assert pa.array(column.to("cpu")).to_pylist() == values


def test_the_hash_is_the_published_one(device):
    """These are from the test vectors of MurmurHash3 x86 32."""
    column = nock.column(
        pa.array(["", "Hello, world!", "The quick brown fox jumps over the lazy dog"]), device
    )
    expected = [0xEBB6C228, 0x24884CBA, 0x2FA826CD]
    assert codes(column, nock.Hash(2**31, 0x9747B28C)) == [each % 2**31 for each in expected]


def test_a_large_vocabulary_agrees_with_pyarrow(device):
    rng = np.random.default_rng(0)
    words = pa.array([f"{i:0{i % 20}x}" for i in range(30_000)])
    values = words.take(rng.integers(30_000, size=20_000))
    expected = pc.index_in(values, words[:25_000]).fill_null(25_000)
    encoded = nock.column(values, device).encode(nock.Vocabulary(words[:25_000]))
    assert np.array_equal(read(encoded.codes()), expected)


def test_integers_are_compared_by_value(device):
    vocabulary = nock.Vocabulary([-1, 255])
    for kind, value, code in [("int8", -1, 0), ("uint8", 255, 1), ("uint64", 2**64 - 1, 2)]:
        assert codes(nock.column(np.array([value], kind), device), vocabulary) == [code]
    assert codes(nock.column(pa.nulls(2), device), vocabulary) == [None, None]


@pytest.mark.needs("device_memory", "kernels")
def test_a_vocabulary_goes_to_each_device_once(device):
    column, vocabulary = nock.column(pa.array(["a"]), device), nock.Vocabulary(["b", "a"])
    sent = [column.encode(vocabulary).receipt.bytes_to_device for _ in range(2)]
    assert sent == [64, 0]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: nock.Hash(0), ValueError, "buckets must be from 1"),
        (lambda: nock.Hash(1e6), TypeError, "buckets must be an integer"),
        (lambda: nock.Hash(9, -1), ValueError, "the seed must be from 0"),
        (lambda: nock.Vocabulary([]), ValueError, "must number from 1"),
        (lambda: nock.Vocabulary(["a", "b", "a"]), ValueError, "positions 0 and 2"),
        (lambda: nock.Vocabulary(["a", None]), ValueError, "cannot have a null"),
        (lambda: nock.Vocabulary(["a", 1]), ValueError, "of one type"),
        (lambda: nock.Vocabulary([0.5]), ValueError, "strings or integers"),
        (lambda: nock.Vocabulary({"a"}), TypeError, "in an order"),
        (lambda: nock.Vocabulary({"a": -1}), ValueError, "ids must be from 0"),
        (lambda: nock.Vocabulary({"a": "b"}), ValueError, "ids must be integers"),
        (lambda: nock.Vocabulary([1]), ValueError, "its categories are int64"),
        (lambda: ["a"], TypeError, "a nock.Vocabulary or a nock.Hash, not list"),
    ],
)
def test_a_mistake_is_named(make, error, words):
    with pytest.raises(error, match=words):
        nock.column(pa.array(["a"])).encode(make())


def test_the_values_of_a_vocabulary_may_be_a_dictionary_column():
    values = pa.array(["a", "x", "b"]).dictionary_encode().take([2, 0])
    assert codes(nock.column(pa.array(["a", "b", "x"])), nock.Vocabulary(values)) == [1, 0, 2]


def test_a_pickle_is_a_call_of_the_constructor():
    column = nock.column(pa.array(["a", "b", "c"]))
    for each in (nock.Hash(99, 1), nock.Vocabulary(["b", "a"]), nock.Vocabulary({"c": 7})):
        assert codes(column, pickle.loads(pickle.dumps(each))) == codes(column, each)
    assert pickle.loads(b"cnock._core\nHash\n(I99\nI1\ntR.").buckets == 99
    assert pickle.loads(b"cnock._encode\nVocabulary\n((dVc\nI7\nstR.").unknown == 8


def test_floats_are_not_encoded():
    with pytest.raises(nock.InvalidArgument, match="'x' is list<item: double>, but only"):
        nock.batch({"x": pa.array([[0.5]])})["x"].encode(nock.Hash(9))
