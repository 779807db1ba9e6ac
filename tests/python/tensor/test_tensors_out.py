"""Columns become tensors, matrices and ragged rows."""

import ctypes
import decimal

import numpy as np
import pyarrow as pa
import pytest

import nock

from support.c_structs import Producer, address_of
from support.stalls import stalled_upload
from support.tensors import described, read

READ_ONLY, IS_COPIED = 1, 2


def test_a_mixed_matrix(device):
    """rapidsai/cudf#7123"""
    table = {"a": pa.array([1, 2, 3], pa.int32()), "b": [0.5, None, 2.5], "c": [True, False, True]}
    batch = nock.batch(pa.table(table), device)
    matrix = batch.to_matrix(fill=float("nan"))
    assert (matrix.shape, matrix.dtype, matrix.device) == ((3, 3), "float32", batch.device)
    np.testing.assert_array_equal(read(matrix), [[1, 0.5, 1], [2, np.nan, 0], [3, 2.5, 1]])
    assert read(batch.to_matrix(["c", "b"], np.float64, {"b": -1})).tolist()[1] == [0, -1]
    with pytest.raises(nock.Unsupported, match=r"column 'b'.*1 null.*pass a fill"):
        batch.to_matrix()
    with pytest.raises(nock.Unsupported, match=r"column 'b'.*first in row 0"):
        batch.slice(1).to_matrix()


def test_a_matrix_waits_only_if_a_value_may_not_fit():
    batch = nock.batch(pa.table({"small": pa.array([1], pa.int16()), "big": [2**40]}), "sim")
    stream = nock.sim.Stream()
    stream.stall()
    receipt = batch.to_matrix(stream=stream).receipt
    stream.resume()
    assert (receipt.host_waits, receipt.reason, receipt.bytes_on_device) == (0, "converted", 64)
    with pytest.raises(ValueError, match="column 'big' has a value in row 0 that int32 cannot"):
        batch.to_matrix(dtype="int32")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda b: b.to_matrix(["nope"]), KeyError, "no column called 'nope'"),
        (lambda b: b.to_matrix(["n"], fill={"nope": 0}), ValueError, "no column called 'nope'"),
        (lambda b: b.to_matrix(["n"], "float8"), ValueError, "the types are bool, int8"),
        (lambda b: b.to_matrix(["n"], "int32", float("nan")), ValueError, "int32 cannot hold nan"),
        (lambda b: b.to_matrix(["n"], "int8", 300), ValueError, "int8 cannot hold 300"),
        (lambda b: b.to_matrix(["n"], "float16", -1e9), ValueError, "float16 cannot hold -1"),
        (lambda b: b.to_matrix(["n"], fill="0"), TypeError, "a fill must be a number"),
        (lambda b: b.to_matrix(["s"]), nock.Unsupported, r"column 's'.*use ragged\(\)"),
        (lambda b: b.to_matrix(["t"]), nock.Unsupported, r"column 't'.*temporal_floats"),
        (lambda b: b["n"].to_tensor("float16"), ValueError, "float16 cannot hold"),
        (lambda b: b["n"].to_tensor("float32", copy=False), nock.CopyRequired, "cast to float32"),
        (lambda b: b["n"].ragged(), nock.Unsupported, "neither lists nor strings"),
        (lambda b: b["s"].codes(), nock.Unsupported, "not dictionary-encoded"),
    ],
)
def test_a_mistake_is_named(device, call, error, words):
    table = {"n": [70_000], "s": ["x"], "t": pa.array([1], pa.date32())}
    with pytest.raises(error, match=words):
        call(nock.batch(pa.table(table), device))


def test_temporal_columns_are_integers_in_place_and_floats_on_request(device):
    batch = nock.batch({"t": pa.array([5, 2**53], pa.timestamp("ns", "UTC"))}, device)
    assert described(batch["t"]).data == address_of(batch["t"])
    assert read(batch["t"]).dtype == np.int64
    assert read(batch["t"].to_tensor("float64")).tolist() == [5, 2**53]
    assert read(batch.to_matrix(temporal_floats=True)).tolist() == [[5], [2**53]]


@pytest.mark.parametrize(
    "kind", [pa.decimal32(9, 2), pa.decimal64(15, 2), pa.decimal128(30, 2), pa.decimal256(60, 2)]
)
def test_decimals_cast_to_floats(device, kind):
    texts = [
        "0.10",
        "-12345.67",
        "0",
        "-0.01",
        "9" * (kind.precision - 2),
        "-1" + "0" * (kind.precision - 3),
    ]
    column = nock.column(pa.array(map(decimal.Decimal, texts), kind), device)
    values = read(column.to_tensor())
    assert values[:4].tolist() == [0.1, -12345.67, 0, -0.01]
    np.testing.assert_allclose(values, list(map(float, texts)), rtol=1e-15)


def test_every_half_survives_and_every_tie_rounds_to_even(device):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    wide = read(nock.column(halves, device).to_tensor("float64"))
    np.testing.assert_array_equal(wide, halves.astype(np.float64))
    rising = np.sort(wide[np.isfinite(wide)])
    ties = np.append((rising[1:] + rising[:-1]) / 2, [65520, -65520, 1e300, np.inf, np.nan])
    near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    with np.errstate(over="ignore"):
        for values in (near, near.astype(np.float32)):
            rounded = read(nock.column(values, device).to_tensor("float16"))
            np.testing.assert_array_equal(rounded, values.astype(np.float16))


def test_bfloat16_rounds_once(device):
    values = [1 + 2**-8, 1 + 2**-8 + 2**-40, 1 + 3 * 2**-8, -1e300, 2.0**-133]
    rounded = read(nock.column(pa.array(values), device).to_tensor("bfloat16"))
    assert rounded.tolist() == [1, 1 + 2**-7, 1 + 2**-6, -np.inf, 2.0**-133]


def test_a_tensor_column_keeps_its_shape_and_buffer(device):
    """rapidsai/cudf#14589"""
    cubes = np.arange(12, dtype=np.int32).reshape(3, 2, 2)
    column = nock.column(pa.FixedShapeTensorArray.from_numpy_ndarray(cubes), device)
    np.testing.assert_array_equal(read(column.slice(1)), cubes[1:])
    assert (
        described(column.slice(1)).data
        == Producer(column).array.children[0].contents.buffers[1] + 16
    )


def test_a_permuted_tensor_has_its_logical_shape(device):
    kind = pa.fixed_shape_tensor(pa.int8(), [2, 3, 4], permutation=[2, 0, 1])
    stored = np.arange(48, dtype=np.int8)
    array = kind.wrap_array(pa.FixedSizeListArray.from_arrays(stored, 24))
    expected = stored.reshape(2, 2, 3, 4).transpose(0, 3, 1, 2)
    np.testing.assert_array_equal(read(nock.column(array, device)), expected)
    np.testing.assert_array_equal(read(nock.column(array, device).to_tensor("float32")), expected)


@pytest.mark.needs("kernels")
def test_ragged_rows_of_a_slice(device):
    """ray-project/ray#44615"""
    column = nock.column(pa.array([[7], [1, 2], [], [3, 4, 5], [9]]), device)
    values, offsets = column.slice(1, 3).ragged()
    assert (read(values).tolist(), read(offsets).tolist()) == ([1, 2, 3, 4, 5], [0, 2, 2, 5])
    assert values.receipt.zero_copy


def test_what_a_null_row_spans_is_no_value(device):
    lists = pa.ListArray.from_arrays(
        [0, 1, 3, 4], [1, None, 2**40, 4], mask=pa.array([False, True, False])
    )
    values, offsets = nock.column(lists, device).ragged(dtype="int8")
    assert (read(values).tolist(), read(offsets).tolist()) == ([1, 4], [0, 1, 1, 2])


def test_ragged_rows_outside_their_buffers_are_refused(device):
    offsets = pa.py_buffer(np.array([0, 9, 2], np.int32))
    broken = pa.Array.from_buffers(
        pa.list_(pa.int8()), 2, [None, offsets], children=[pa.array([1, 2], pa.int8())]
    )
    foreign = nock.column(Producer(nock.column(broken, device)))
    with pytest.raises(nock.InvalidArray, match="outside its buffers"):
        foreign.ragged()


def test_codes_and_their_dictionary(device):
    column = nock.column(pa.array(["b", None, "a", "b"]).dictionary_encode(), device)
    assert read(column.codes("int64", -1)).tolist() == [0, -1, 1, 0]
    assert column.slice(2).codes().receipt.zero_copy
    assert pa.array(column.dictionary.to("cpu")).to_pylist() == ["b", "a"]
    assert column.dictionary.dictionary is None


def test_misaligned_values_are_read_rightly(device):
    padded = pa.py_buffer(b"\0" + np.arange(9).tobytes())
    producer = Producer(nock.column(pa.Array.from_buffers(pa.uint8(), 73, [None, padded]), device))
    producer.schema.format, producer.array.length = b"l", 9
    producer.array.buffers[1] += 1
    batch = nock.batch({"x": nock.column(producer), "y": nock.column(np.arange(9), device)})
    assert read(batch["x"]).tolist() == list(range(9))
    assert read(batch.to_matrix()).tolist() == [[i, i] for i in range(9)]


def test_a_batchs_memory_is_read_only_and_a_copy_or_a_cast_is_not():
    """pytorch/pytorch#32868"""
    column = nock.column(pa.array([1, 2]))
    assert described(column).flags == described(column.to_tensor()).flags == READ_ONLY
    assert described(column.to_tensor("float32")).flags == 0
    assert described(nock.column(pa.array([True]))).flags == IS_COPIED
    copy = np.from_dlpack(column, copy=True)
    ctypes.memset(copy.ctypes.data, 0, 16)
    assert (copy.flags.writeable, pa.array(column).to_pylist()) == (True, [1, 2])


@pytest.mark.needs("streams")
def test_a_cast_follows_a_late_upload_and_outlives_its_batch(device):
    nock.column(pa.array([1]), device).to_tensor("float32")
    column, stall = stalled_upload(pa.array([7] * 4096), device)
    tensor = column.to_tensor("float32")
    del column
    nock.column(pa.array([0] * 4096), device)
    stall.resume()
    assert set(read(tensor)) == {7}


@pytest.mark.parametrize("rows", [0, 3])
def test_empty_shapes(device, rows):
    batch = nock.batch({"none": pa.array([[]] * rows, pa.list_(pa.int8(), 0))}, device)
    assert read(batch.to_matrix()).shape == read(batch.to_matrix([])).shape == (rows, 0)
    assert read(batch["none"]).shape == (rows, 0)
    assert read(batch["none"].ragged()[1]).tolist() == [0] * (rows + 1)


def test_a_fill_may_be_an_array_of_one_number():
    filled = nock.column(pa.array([1.0, None])).to_tensor(fill=np.array(0.75))
    assert np.asarray(filled).tolist() == [1, 0.75]


@pytest.mark.parametrize(
    "kind", [pa.decimal32(9), pa.decimal64(18), pa.decimal128(38), pa.decimal256(76)]
)
@pytest.mark.parametrize("dtype", ["int64", "uint64", "int8"])
def test_a_decimal_of_scale_0_casts_to_checked_integers(device, kind, dtype):
    """DuckDB's sum of integers is a decimal(38, 0)."""
    edges = [s * 2**b + d for b in (0, 7, 53, 63, 64, 128) for s in (1, -1) for d in (-1, 0, 1)]
    edges = [each for each in edges if abs(each) < 10**kind.precision]
    fitting = [each for each in edges if np.iinfo(dtype).min <= each <= np.iinfo(dtype).max]
    batch = nock.batch({"sum": pa.array([*fitting, None, *edges], kind)}, device)
    first = batch.slice(0, len(fitting) + 1)
    assert read(first["sum"].to_tensor(dtype, fill=5)).tolist() == [*fitting, 5]
    for row, value in enumerate(edges, len(first)):
        if value not in fitting:
            with pytest.raises(ValueError, match=f"'sum' has a value in row 0 that {dtype} cannot"):
                batch.slice(row, 1).to_matrix(dtype=dtype)


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_a_fill_leaves_nan_unless_it_counts_as_null(device, kind):
    """rapidsai/cudf#7007"""
    numbers = np.array([1, np.nan, -np.nan, -np.inf, 7], kind)
    array = pa.array(numbers, mask=numbers == 7)
    batch = nock.batch({"x": array}, device)
    filled = [1, 0, 0, -np.inf, 0]
    np.testing.assert_array_equal(read(batch["x"].to_tensor(fill=0)), [*numbers[:4], 0])
    assert read(batch["x"].to_tensor(fill=0, nan_is_null=True)).tolist() == filled
    assert read(batch.to_matrix(fill=0, nan_is_null=True)).ravel().tolist() == filled
    lists = nock.column(pa.ListArray.from_arrays([0, 5], array), device)
    assert read(lists.ragged(0, nan_is_null=True)[0]).tolist() == filled
    first = batch["x"].slice(0, 3)
    assert read(first.to_tensor("int8", 4, nan_is_null=True)).tolist() == [1, 4, 4]
    with pytest.raises(nock.Unsupported, match="nulls or NaN, the first in row 1"):
        first.to_tensor(nan_is_null=True)


def test_a_matrix_takes_fields_by_path(device):
    users = [{"age": 9, "taste": [9, 9]}, None, {"age": 30, "taste": [1, 2]}]
    batch = nock.batch(pa.table({"user": users, "user.id": [5, 6, 7]}), device).slice(1)
    names = ["user.age", "user.id", "user.taste"]
    matrix = batch.to_matrix(names, fill={"user.age": -1, "user.taste": 0})
    assert read(matrix).tolist() == [[-1, 6, 0, 0], [30, 7, 1, 2]]
    with pytest.raises(nock.Unsupported, match=r"column 'user.age'.*null"):
        batch.to_matrix(["user.age"])
    with pytest.raises(ValueError, match=r"'user.age' has a value in row 1 that bool cannot"):
        batch.to_matrix(["user.age"], "bool", 0)
    with pytest.raises(KeyError, match=r"no column called 'user.name'"):
        batch.to_matrix(["user.name"])
