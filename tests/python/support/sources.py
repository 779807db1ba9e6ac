"""What the tests of `nock.load`'s sources share."""

import pyarrow as pa
import pyarrow.parquet as pq

import nock

from support.loading import tables_of


def whole(source, device="cpu", **options):
    return pa.concat_tables(tables_of(nock.load(source, device, **options)))


def written(path, table, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)
    return path


def assert_splits(source, numbers, **options):
    """Check that a source with these ascending values of "n" is counted, sharded and mixed."""

    def loaded(**order):
        return whole(source, columns=["n"], **order, **options)["n"].to_pylist()

    numbers = list(numbers)
    assert loaded() == numbers
    assert nock.load(source, "cpu", **options).num_rows == len(numbers)
    for shuffle in (False, True):
        ranks = [loaded(shard=(i, 3), shuffle=shuffle) for i in range(3)]
        assert sorted(n for rank in ranks for n in rank) == numbers
        assert max(map(len, ranks)) - min(map(len, ranks)) <= 1
    # A small window reaches over the whole source only if that is read in many fragments.
    first = loaded(rows=64, shuffle=64)[:64]
    assert max(first) - min(first) > (numbers[-1] - numbers[0]) / 2
