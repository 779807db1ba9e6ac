"""This module is cuDF's side of `nock.load(decoder="cudf")`."""

import functools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import pylibcudf as plc
import rmm
from rmm._cuda.gpu import setDevice
from rmm.pylibrmm.stream import CudaStreamFlags, Stream

from nock import _core


class Decoder:
    """Decodes Parquet on a stream of its own, into memory from the user's RMM resource.

    cuDF works on a thread's current device, so it is called only on threads that are nock's.
    """

    def __init__(self, device: _core.Device) -> None:
        self.device_id = device.id

    @functools.cached_property
    def stream(self) -> Stream:
        return Stream(flags=CudaStreamFlags.NON_BLOCKING)

    def free_bytes(self) -> int:
        with ThreadPoolExecutor(1, initializer=setDevice, initargs=(self.device_id,)) as thread:
            return int(thread.submit(rmm.mr.available_device_memory).result()[0])

    def decode(self, row_groups: Mapping[str, Sequence[int]], columns: Sequence[int]) -> object:
        setDevice(self.device_id)
        options = (
            plc.io.parquet.ParquetReaderOptions.builder(plc.io.SourceInfo(list(row_groups)))
            .column_indices(list(columns))
            .use_pandas_metadata(False)
            .use_arrow_schema(True)
            .decimal_width(plc.TypeId.DECIMAL128)
            .build()
        )
        options.set_row_groups(list(map(list, row_groups.values())))
        table = plc.io.parquet.read_parquet(options, self.stream).tbl
        # The export's event is on cuDF's default stream, and says nothing of this one.
        self.stream.synchronize()
        return table
