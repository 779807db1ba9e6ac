"""Lists of one length, and extension types that state a shape, become shaped tensors."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensor_strategies import placed, quick, randoms

import nock

from support.c_structs import Producer
from support.tensors import read

VARIABLE = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]
ARROW = "arrow.fixed_shape_tensor"
ARRAY_2D = "datasets.features.features.Array2DExtensionType"


def extended(array, name, metadata, device):
    """A batch whose column "x" has that extension type. PyArrow never parses the metadata."""
    field = pa.field("x", array.type).with_metadata(
        {"ARROW:extension:name": name, "ARROW:extension:metadata": metadata}
    )
    return nock.batch(pa.record_batch([array], pa.schema([field])), device)


@pytest.mark.needs("kernels")
def test_embeddings_in_plain_lists_are_a_tensor_in_place(device):
    """pola-rs/polars#19092"""
    rows = [[9.0], None, [1.0, 2.0], [3.0, 4.0]]
    column = nock.column(pa.array(rows), device).slice(2)
    assert column.to_tensor(copy=False).receipt.zero_copy
    assert read(column.to_tensor()).tolist() == read(column).tolist() == rows[2:]


@quick
@given(
    levels=st.lists(
        st.tuples(st.sampled_from([*VARIABLE, None]), st.integers(1, 3)), min_size=1, max_size=3
    ),
    rows=st.sampled_from([1, 12, 60]),
    null_share=st.sampled_from([0, 0.2]),
    rng=randoms,
)
def test_lists_of_one_length_are_axes(device, levels, rows, null_share, rng):
    """uber/petastorm#690"""
    kind = pa.int16()
    for make, size in reversed(levels):
        kind = make(kind) if make else pa.list_(kind, size)
    shape = [size for _, size in levels]
    expected = np.arange(rows * np.prod(shape), dtype=np.int16).reshape(rows, *shape)

    def with_nulls(part):
        if rng.random() < null_share:
            part[...] = -1
            return None
        return [with_nulls(part[i, ...]) for i in range(len(part))] if part.ndim else int(part)

    # The last row has no nulls, so that every level has a length.
    array = pa.array([*map(with_nulls, expected[:-1]), expected[-1].tolist()], kind)
    batch, kept = placed(pa.record_batch({"id": np.arange(rows), "x": array}), device, rng)
    if len(kept) == 0:
        assert batch["x"].to_tensor().shape[0] == 0
        return
    expected = expected[-len(kept) :]
    np.testing.assert_array_equal(read(batch["x"].to_tensor(fill=-1)), expected, strict=True)
    matrix = np.column_stack([expected.reshape(len(kept), -1), kept["id"]])
    np.testing.assert_array_equal(read(batch.to_matrix(["x", "id"], fill=-1)), matrix)
    if (expected == -1).any():
        with pytest.raises(nock.Unsupported, match="null"):
            batch["x"].to_tensor()


def test_what_a_null_row_spans_has_no_say(device):
    hidden = pa.array([False, True, False])
    inner = pa.array([[1, 2], [7, 7, 7], [3, 4]])
    column = nock.column(pa.ListArray.from_arrays([0, 1, 2, 3], inner, mask=hidden), device)
    assert read(column.to_tensor(fill=0)).tolist() == [[[1, 2]], [[0, 0]], [[3, 4]]]


def test_list_views_out_of_order_are_copied(device):
    column = nock.column(pa.ListViewArray.from_arrays([2, 0], [2, 2], [1, 2, 3, 4]), device)
    assert read(column.to_tensor()).tolist() == [[3, 4], [1, 2]]


def test_misaligned_numbers_in_a_slice_with_nulls(device):
    shifted = pa.py_buffer(b"\0" + np.arange(4).tobytes()).slice(1)
    numbers = pa.Array.from_buffers(pa.int64(), 4, [None, shifted])
    hidden = pa.array([True] * 9 + [False])
    lists = pa.ListArray.from_arrays([0] * 9 + [2, 4], numbers, mask=hidden)
    column = nock.column(Producer(nock.column(lists, device))).slice(8)
    assert read(column.to_tensor(fill=9)).tolist() == [[9, 9], [2, 3]]


@pytest.mark.parametrize("call", [lambda b: b["x"].to_tensor(), nock.Batch.to_matrix])
def test_lists_of_several_lengths_are_refused(device, call):
    rows = [[1, 2]] * 5000 + [[1], [1, 2, 3]]
    batch = nock.batch(pa.table({"x": rows}), device)
    with pytest.raises(nock.Unsupported, match=r"'x'.*from 1 to 3 values; use padded\(\) or rag"):
        call(batch)
    assert (batch["x"].padded()[0].shape, batch["x"].ragged()[0].shape) == ((5002, 3), (10_004,))
    with pytest.raises(nock.Unsupported, match=r"'x'.*inner lists have from 1 to 2 values[^;]*$"):
        call(nock.batch(pa.table({"x": [[[1], [2, 3]]]}), device))


@pytest.mark.parametrize(
    ("name", "metadata", "kind"),
    [
        ("ray.data.arrow_tensor", "[2, 3]", pa.list_(pa.int8())),
        ("ray.data.arrow_tensor_v2", "[2, 3]", pa.large_list(pa.int8())),
        (ARROW, '{"dim_names": ["shape", "b"], "shape": [2, 3], "permutation": null}', None),
        (ARRAY_2D, '[[2, 3], "int8"]', pa.list_(pa.list_(pa.int8()))),
    ],
)
def test_an_extension_type_gives_its_shape(device, name, metadata, kind):
    """huggingface/datasets#4007"""
    expected = np.array([np.arange(6), np.full(6, -1)], np.int8).reshape(2, 2, 3)
    first = (expected[0] if name == ARRAY_2D else expected[0].ravel()).tolist()
    batch = extended(
        pa.array([first, None], kind or pa.list_(pa.int8(), 6)), name, metadata, device
    )
    for rows in (slice(0, 2), slice(0, 1), slice(1, 2), slice(0, 0)):
        part = batch.slice(rows.start, rows.stop - rows.start)
        np.testing.assert_array_equal(
            read(part["x"].to_tensor(fill=-1)), expected[rows], strict=True
        )
        np.testing.assert_array_equal(read(part.to_matrix(fill=-1)), expected.reshape(2, 6)[rows])


def test_an_array_of_five_axes(device):
    cells = np.arange(24).reshape(2, 1, 2, 3, 1, 2)
    metadata = json.dumps([cells.shape[1:], "int64"])
    batch = extended(pa.array(cells.tolist()), ARRAY_2D.replace("2D", "5D"), metadata, device)
    np.testing.assert_array_equal(read(batch["x"].to_tensor()), cells)


def test_an_open_first_axis_is_padded_or_ragged(device):
    rows = [[[1, 2]], [[3, 4], [5, 6]]]
    column = extended(pa.array(rows), ARRAY_2D, '[[null, 2], "int64"]', device)["x"]
    assert read(column.slice(1).to_tensor()).tolist() == rows[1:]
    with pytest.raises(nock.Unsupported, match=r"use padded\(\) or ragged\(\)"):
        column.to_tensor()
    values, mask = column.padded()
    assert read(values).tolist() == [[[1, 2], [0, 0]], rows[1]]
    assert read(mask).tolist() == [[True, False], [True, True]]
    assert read(column.ragged()[0]).tolist() == rows[0] + rows[1]


@pytest.mark.parametrize(
    ("name", "metadata", "rows", "words"),
    [
        ("ray.data.arrow_tensor", "[2, 3]", [[1, 2]], "have 2 values, but the shape .* needs 6"),
        ("ray.data.arrow_tensor", b"\x80\x05K\x02\x85.", [[1, 2]], "has no shape in JSON"),
        (ARRAY_2D, '[[1, 3], "int64"]', [[[1, 2]]], "inner lists have 2 values, but .* needs 3"),
    ],
)
def test_a_shape_that_is_not_the_datas_is_an_error(device, name, metadata, rows, words):
    with pytest.raises(nock.InvalidArray, match=f"column 'x': .*{words}"):
        extended(pa.array(rows), name, metadata, device)["x"].to_tensor()


@pytest.mark.parametrize(
    "permutation",
    ["[1, -1]", "[1.0, 0]", '["1", "0"]', '"10"', "7", "[1 0]", "[1, 0,]", "[0, 0]"],
)
def test_a_malformed_permutation_is_an_error(permutation):
    metadata = f'{{"shape": [2, 2], "permutation" : {permutation}}}'
    batch = extended(pa.array([[1, 2, 3, 4]], pa.list_(pa.int8(), 4)), ARROW, metadata, "cpu")
    with pytest.raises(nock.InvalidArray, match="column 'x': the permutation in"):
        batch["x"].to_tensor()


@pytest.mark.parametrize(
    ("name", "metadata"),
    [(ARROW, '{"shape": [1], "permutation" : [1}'), ("ray.data.arrow_tensor", "[[1]")],
)
def test_unbalanced_metadata_is_an_error(name, metadata):
    batch = extended(pa.array([[1]], pa.list_(pa.int8(), 1)), name, metadata, "cpu")
    with pytest.raises(nock.InvalidArray, match=r"column 'x': .* has no shape in JSON"):
        batch["x"].to_tensor()


@pytest.mark.parametrize("rows", [[None, None], [[], None]])
def test_lists_without_numbers_do_not_move_a_matrixs_columns(device, rows):
    table = pa.table({"e": pa.array(rows, pa.list_(pa.float32())), "x": [1, 2]})
    batch = nock.batch(table, device)
    with pytest.raises(nock.Unsupported, match=r"'e'.*width is unknown; use padded"):
        batch.to_matrix(fill=0)
    assert read(batch["e"].padded(2)[0]).tolist() == [[0, 0], [0, 0]]
    if not any(row == [] for row in rows):
        (fixed,) = nock.load(table, device, schema={"e": pa.list_(pa.float32(), 2)})
        assert read(fixed.to_matrix(fill=0)).tolist() == [[0, 0, 1], [0, 0, 2]]


def test_a_fill_for_a_whole_struct_is_refused():
    batch = nock.batch(pa.table({"u": [{"a": 1}, {"a": None}]}))
    with pytest.raises(nock.InvalidArgument, match="by its path"):
        batch.to_matrix(["u.a"], fill={"u": 5})
    assert read(batch.to_matrix(["u.a"], fill={"u.a": 5})).tolist() == [[1], [5]]
