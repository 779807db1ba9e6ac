"""Dictionaries and `categories` in a loader."""

import uuid

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.loading import counting, tables_of
from support.tensors import read


def loaded(loader, name):
    tables = tables_of(loader)
    values = [value for table in tables for value in table[name].to_pylist()]
    numbers = [n for table in tables for n in table["n"].to_pylist()]
    return [values[at] for at in np.argsort(numbers)]


@pytest.mark.parametrize("shuffle", [False, True])
def test_codes_of_any_width_over_an_extension_type_are_read_as_they_are(device, shuffle):
    """PyArrow calls such types equal whatever their codes."""
    ids = pa.array([uuid.UUID(int=i).bytes for i in range(3)], pa.binary(16))

    def table(kind, first):
        codes = pa.array([1, 2] * 3, kind)
        column = pa.DictionaryArray.from_arrays(codes, pa.uuid().wrap_array(ids))
        return counting(6, first).append_column("c", column)

    loader = nock.load([table(pa.int64(), 0), table(pa.int8(), 6)], device, shuffle=shuffle)
    assert [each.int for each in loaded(loader, "c")] == [1, 2] * 6


def test_a_pandas_cut_column_keeps_its_rows(device):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"c": pd.cut([1, 5, 9, 1, 5, 9], 3)})
    (batch,) = nock.load(frame, device)
    assert read(batch["c"].codes()).tolist() == frame["c"].cat.codes.tolist()


@pytest.mark.needs("device_memory")
@pytest.mark.parametrize("in_list", [False, True])
def test_a_dictionary_travels_once_and_then_only_what_is_new(device, in_list):
    def table(first):
        words = pa.array([f"{i:0100}" for i in range(first, first + 1000)]).dictionary_encode()
        column = pa.ListArray.from_arrays(np.arange(1001), words) if in_list else words
        return counting(1000, 2 * first).append_column("c", column)

    tables = [table(0), table(500)]
    expected = pa.concat_tables(tables)["c"].to_pylist()
    for shuffle in [200] if in_list else [False, 200]:
        batches = list(nock.load(tables, device, rows=100, shuffle=shuffle))
        assert 1500 * 104 < sum(it.receipt.bytes_to_device for it in batches) < 1500 * 104 + 40_000
        assert loaded(batches, "c") == expected


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_a_vocabulary_or_a_hash_gives_the_plain_codes_of_encode(device, kind, shuffle):
    words = pa.array(["b", "new", None, "a"] * 5)
    table = counting(20).append_column("w", words.cast(kind))
    for categories in (nock.Vocabulary(["a", "b"]), nock.Hash(1000)):
        loader = nock.load(table, device, rows=7, shuffle=shuffle, categories={"w": categories})
        assert loader.schema.field("w").type == pa.int32()
        assert loaded(loader, "w") == pa.array(nock.column(words).encode(categories)).to_pylist()


@pytest.mark.parametrize(
    ("categories", "expected", "has_dictionary"),
    [
        ({"a": 2, "b": 0, "c": 1}, [2, 0, 1, 3], True),
        ({"a": 7, "b": 0, "c": 7}, [7, 0, 7, 8], False),
        (dict.fromkeys("cba"), [2, 1, 0, 3], True),
    ],
)
def test_a_mapping_gives_each_value_its_id(device, categories, expected, has_dictionary):
    (batch,) = nock.load(pa.table({"c": list("abcd")}), device, categories={"c": categories})
    assert read(batch["c"].codes()).tolist() == expected
    assert (batch["c"].dictionary is not None) == has_dictionary


def test_a_null_in_a_sources_dictionary_is_an_unknown_category(device):
    words = pa.array(["a", None, "z"]).dictionary_encode(null_encoding="encode")
    (batch,) = nock.load(pa.table({"c": words}), device, categories={"c": ["a"]})
    assert read(batch["c"].codes()).tolist() == [0, 1, 1]


def test_a_nested_dictionary_stays_its_batchs_own_without_a_shuffle(device):
    def chunk(first):
        codes = pa.array([0, 1], pa.int8())
        words = pa.DictionaryArray.from_arrays(codes, [f"w{first}", f"w{first + 1}"])
        return counting(2, first).append_column("c", pa.ListArray.from_arrays([0, 1, 2], words))

    chunks = [chunk(first) for first in range(0, 300, 2)]
    for source in (chunks, [nock.batch(each, device) for each in chunks]):
        loader = nock.load(source, device, rows=3, categories={"n": nock.Vocabulary(range(300))})
        assert loader.schema.field("c") == chunks[0].field("c")
        assert loaded(loader, "c") == [[f"w{n}"] for n in range(300)]


@pytest.mark.parametrize("categories", [list, nock.Vocabulary])
def test_lists_of_strings_become_lists_of_codes(device, categories):
    table = pa.table({"tags": [["x"], ["b", "a"], None, [], ["new"]]}).slice(1)
    (batch,) = nock.load(table, device, categories={"tags": categories(["a", "b"])})
    with pytest.raises(nock.Unsupported, match="lists of codes; use ragged"):
        batch["tags"].codes()
    values, offsets = batch["tags"].ragged()
    assert (read(values).tolist(), read(offsets).tolist()) == ([1, 0, 2], [0, 2, 2, 2, 3])


@pytest.mark.needs("device_memory", "kernels")
def test_strings_are_encoded_and_shuffled_without_a_copy_on_the_host(device):
    table = pa.table({f"c{i}": [f"{n:08x}" for n in range(2000)] for i in range(26)})
    hashes = dict.fromkeys(table.column_names[:13], nock.Hash(9))
    before = nock.stats()["bytes_on_host"]
    assert len(list(nock.load(table, device, rows=500, shuffle=True, categories=hashes))) == 4
    assert nock.stats()["bytes_on_host"] == before


@pytest.mark.parametrize("shuffle", [False, True])
def test_categories_name_a_structs_field_by_its_path(device, shuffle):
    kinds = {"city": pa.string(), "tags": pa.list_(pa.dictionary(pa.int32(), pa.string()))}
    users = [{"city": "b", "tags": ["a", "x"]}, None, {"city": "a", "tags": None}]
    table = pa.table({"n": [0, 1, 2], "user": pa.array(users, pa.struct(kinds))})
    categories = {"user.city": ["a", "b"], "user.tags": nock.Vocabulary(["a"])}
    (batch,) = nock.load(table, device, shuffle=shuffle, categories=categories)
    loaded = pa.table(batch.to("cpu")).sort_by("n")["user"].to_pylist()
    assert loaded == [{"city": "b", "tags": [0, 1]}, None, {"city": "a", "tags": None}]
    order = pa.array(batch["n"].to("cpu")).to_pylist()
    codes = pa.array(batch["user.city"].to("cpu")).indices.to_pylist()
    assert codes == [[1, None, 0][n] for n in order]
