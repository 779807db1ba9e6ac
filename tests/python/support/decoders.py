"""A device decoder for `sim`, which loses what cuDF loses: names, time zones and layouts."""

import threading

import pyarrow as pa
import pyarrow.parquet as pq

import nock

STORED_AS = {
    pa.binary(): pa.string(),
    pa.large_binary(): pa.string(),
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
}


def bare(array):
    kind = array.type
    nulls = array.is_null() if array.null_count else None
    if isinstance(kind, pa.BaseExtensionType):
        return bare(array.storage)
    if pa.types.is_dictionary(kind):
        return bare(array.dictionary_decode())
    if pa.types.is_struct(kind):
        fields = list(map(bare, array.flatten()))
        return pa.StructArray.from_arrays(fields, [""] * len(fields), mask=nulls)
    if pa.types.is_map(kind):
        return bare(array.view(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if pa.types.is_nested(kind):
        lists = array.cast(pa.list_(kind.value_field))
        return pa.ListArray.from_arrays(lists.offsets, bare(lists.values), mask=nulls)
    if kind in STORED_AS:
        return array.cast(pa.binary()).view(pa.string())
    return array.view(pa.timestamp(kind.unit)) if pa.types.is_timestamp(kind) else array


class SimDecoders:
    """Stands in for every decoder of a loader, and keeps a record of their calls."""

    def __init__(self):
        self.calls = []
        self.before = lambda row_groups: None
        self.free = 2**34
        self.lock = threading.Lock()

    def free_bytes(self):
        return self.free

    def decode(self, row_groups, columns):
        with self.lock:
            self.calls.append(row_groups)
        self.before(row_groups)
        parts = [pq.ParquetFile(path).read_row_groups(it) for path, it in row_groups.items()]
        table = pa.concat_tables(parts).select(columns)
        arrays = [bare(column.combine_chunks()) for column in table.columns]
        return nock.batch(pa.record_batch(arrays, [""] * len(arrays)), "sim")
