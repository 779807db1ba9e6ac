"""Tensors of random columns, sliced at every level, against NumPy and PyArrow."""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensor_strategies import FLOATS, INTEGERS, LISTS, dense, numbers, placed, quick, randoms

import nock

from support.random_tables import BINARY, TEXT, random_array
from support.tensors import read


@quick
@given(
    kinds=st.lists(numbers, min_size=1, max_size=12),
    rows=st.sampled_from([0, 1, 20, 300]),
    dtype=st.sampled_from([*FLOATS, "bfloat16", "int32", "int64", "uint8"]),
    rng=randoms,
)
def test_a_matrix_has_every_columns_numbers(device, kinds, rows, dtype, rng):
    table = pa.record_batch(
        {f"c{i}": random_array(kind, rows, rng) for i, kind in enumerate(kinds)}
    )
    batch, table = placed(table, device, rng)
    fills = {name: 100 + i for i, name in enumerate(table.column_names)}
    parts = [
        [np.ravel(dense(row, table[name].type, fill)) for row in table[name].to_pylist()]
        for name, fill in fills.items()
    ]
    expected = [np.concatenate(row).tolist() for row in zip(*parts, strict=True)]
    assert read(batch.to_matrix(dtype=dtype, fill=fills)).tolist() == expected


@quick
@given(kind=numbers, rows=st.integers(0, 70), rng=randoms)
def test_a_column_is_a_tensor_unless_it_has_an_unfilled_null(device, kind, rows, rng):
    column, array = placed(random_array(kind, rows, rng), device, rng)
    expected = [dense(row, kind, 1) for row in array.to_pylist()]
    assert read(column.to_tensor(fill=1)).tolist() == expected
    assert read(column.mask()).tolist() == array.is_valid().to_pylist()
    if "None" in str(array.to_pylist()):
        with pytest.raises(nock.Unsupported, match="null"):
            column.to_tensor()
    else:
        assert read(column).tolist() == expected


@quick
@given(
    kind=st.sampled_from([*TEXT, *BINARY, pa.binary(3)])
    | st.builds(lambda make, inner: make(inner), st.sampled_from(LISTS), numbers),
    rows=st.sampled_from([0, 1, 20, 200]),
    rng=randoms,
)
def test_ragged_rows_are_the_columns(device, kind, rows, rng):
    column, array = placed(random_array(kind, rows, rng), device, rng)
    values, offsets = (read(each).tolist() for each in column.ragged(fill=1))
    if hasattr(kind, "value_type"):
        rows = [[dense(v, kind.value_type, 1) for v in row or []] for row in array.to_pylist()]
    else:
        rows = [row.encode() if isinstance(row, str) else row or b"" for row in array.to_pylist()]
    assert offsets == [0, *itertools.accumulate(map(len, rows))]
    assert values == [value for row in rows for value in row]


@pytest.mark.parametrize("source", INTEGERS + FLOATS)
def test_a_cast_is_numpys_or_an_error_at_the_first_value_that_does_not_fit(device, source):
    edges = [
        sign * 2**bits + step
        for bits in (0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64)
        for sign in (1, -1)
        for step in (-1, 0, 1)
    ]
    with np.errstate(over="ignore"):
        if source in FLOATS:
            values = np.array([*edges, 0.5, np.nan, -np.inf], np.float64).astype(source)
        else:
            limits = np.iinfo(source)
            values = np.array([e for e in edges if limits.min <= e <= limits.max], source)
        for dtype in INTEGERS + FLOATS:
            if dtype in FLOATS:
                fits = np.isfinite(values.astype(dtype)) | (source in FLOATS)
            else:
                limits = np.iinfo(dtype)
                fits = np.array(
                    [v % 1 == 0 and limits.min <= v <= limits.max for v in values.tolist()]
                )
            cast = read(nock.column(values[fits], device).to_tensor(dtype))
            np.testing.assert_array_equal(cast, values[fits].astype(dtype), strict=True)
            if not fits.all():
                with pytest.raises(ValueError, match=f"row {fits.argmin()} that {dtype} cannot"):
                    nock.column(values, device).to_tensor(dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize("widths", [[1] * 40, [1] * 41, [1] * 131, [3, 500, 1, 64], [1, 1]])
def test_a_matrix_of_many_tiles(device, widths, dtype):
    rng = np.random.default_rng(0)
    parts = [
        rng.integers(2000, size=(4500, w)).astype(["i4", "f8", "u2"][i % 3])
        for i, w in enumerate(widths)
    ]
    masks = [rng.random(part.shape) < 0.9 for part in parts]
    batch = nock.batch(
        {f"c{i}": pair for i, pair in enumerate(zip(parts, masks, strict=True))}, device
    )
    expected = np.where(np.hstack(masks), np.hstack(parts), -1).astype(dtype)
    np.testing.assert_array_equal(
        read(batch.slice(3).to_matrix(dtype=dtype, fill=-1)), expected[3:], strict=True
    )


@pytest.mark.parametrize("dtype", ["int16", "float32", "int64"])
def test_a_matrix_whose_rows_start_anywhere_in_a_sector(device, dtype):
    values = np.arange(261 * 110, dtype=np.int16).reshape(261, 110)
    for width in range(17, 111):
        parts = np.split(values[:, :width], [1, 14, width - 2], axis=1)
        batch = nock.batch({f"c{i}": part for i, part in enumerate(parts)}, device)
        expected = values[:, :width].astype(dtype)
        np.testing.assert_array_equal(read(batch.to_matrix(dtype=dtype)), expected, strict=True)


@quick
@given(dtype=st.sampled_from(["bool", *INTEGERS, *FLOATS]), axes=st.integers(1, 4), rng=randoms)
def test_any_strided_array_becomes_a_column_and_returns(device, dtype, axes, rng):
    shape = [rng.randint(1, 5) for _ in range(axes)]
    whole = (np.arange(np.prod(shape)) % 7).astype(dtype).reshape(shape)
    view = whole[tuple(slice(None, None, rng.choice([1, 1, 2, -1])) for _ in shape)]
    view = view.transpose(rng.sample(range(axes), axes))
    column = nock.column(view, device)
    assert pa.array(column.to("cpu")).to_pylist() == view.tolist()
    np.testing.assert_array_equal(read(column), view, strict=True)
