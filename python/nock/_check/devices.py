"""This module reads, waits and stalls on the CPU, `sim` and CUDA, without trusting any pointer."""

import contextlib
import ctypes as c
import functools
import os
import threading
import time

import nock
import nock.sim
from nock._check import abi
from nock._check.case import Skip

STALL_SECONDS = 0.25
CU_STREAM_NON_BLOCKING = 1


class Unreadable(Exception):
    """A buffer or an event is not what the array says that it is."""


@functools.cache
def _probe_pipe() -> tuple[int, int]:
    return os.pipe()


def host_can_read(address: int) -> bool:
    """Test an address through a system call, which fails where a direct read would crash."""
    reader, writer = _probe_pipe()
    try:
        os.write(writer, (c.c_char * 1).from_address(address))
    except (OSError, ValueError):
        return False
    return bool(os.read(reader, 1))


class Host:
    """Access to the CPU's memory. Each subclass adds a device and a non-blocking stream on it."""

    def wait_for_event(self, sync_event: int) -> None:
        raise Unreadable("an array on the CPU has an event")

    def wait_for_everything(self) -> None:
        time.sleep(0.05)  # Threads cannot be waited for, only given time.

    def read(self, address: int, size: int) -> bytes:
        if size == 0:
            return b""
        if size > 0 and address and host_can_read(address) and host_can_read(address + size - 1):
            return c.string_at(address, size)
        if size < 0 or not address or (data := self._download(address, size)) is None:
            raise Unreadable(f"{size:,} bytes at {address or 0:#x} cannot be read")
        return data

    def _download(self, address: int, size: int) -> bytes | None:
        return None


class Sim(Host):
    def __init__(self, name: str) -> None:
        self.name = name
        self.stream = nock.sim.Stream(name)

    def wait_for_event(self, sync_event: int) -> None:
        try:
            self.stream.wait_event(sync_event)
        except nock.Error as error:
            raise Unreadable(f"sync_event does not point to an event: {error}") from None
        while not self.stream.done():
            time.sleep(0.001)

    def wait_for_everything(self) -> None:
        import pyarrow as pa

        # Before nock takes back memory that a consumer has seen, it waits for the whole device.
        byte = pa.Array.from_buffers(pa.int8(), 1, [None, pa.py_buffer(b"\0")])
        nock.column(byte, self.name).__arrow_c_device_array__()
        nock.trim()

    def _download(self, address: int, size: int) -> bytes | None:
        try:
            return self.stream.read(address, size)
        except nock.DeviceLost:
            nock.sim.repair(self.name)
            return None

    def stall(self) -> nock.sim.Stream:
        self.stream.stall()
        threading.Timer(STALL_SECONDS, self.stream.resume).start()
        return self.stream

    def is_stalled(self) -> bool:
        return not self.stream.done()


class Cuda(Host):
    def __init__(self, ordinal: int) -> None:
        try:
            self.driver = c.CDLL("libcuda.so.1")
        except OSError as error:
            raise Skip(f"there is no CUDA driver: {error}") from None
        device, self.context, self.stream = c.c_int(), c.c_void_p(), c.c_void_p()
        if code := self.driver.cuInit(0):
            raise Skip(f"CUDA does not start here (error {code})")
        if self.driver.cuDeviceGet(c.byref(device), ordinal):
            raise Unreadable(f"there is no GPU {ordinal}")
        if code := self.driver.cuDevicePrimaryCtxRetain(c.byref(self.context), device):
            raise Skip(f"GPU {ordinal} cannot be used (error {code})")
        self._call("cuStreamCreate", c.byref(self.stream), CU_STREAM_NON_BLOCKING)

    def _call(self, function: str, *arguments: object) -> None:
        """Call the driver in this GPU's context, and then restore the target's current context."""
        self.driver.cuCtxPushCurrent_v2(self.context)
        code = self.driver[function](*arguments)
        self.driver.cuCtxPopCurrent_v2(c.byref(c.c_void_p()))
        if code:
            raise Unreadable(f"{function} failed with CUDA error {code}")

    def wait_for_event(self, sync_event: int) -> None:
        self._call("cuEventSynchronize", c.c_void_p.from_address(sync_event))

    def wait_for_everything(self) -> None:
        self._call("cuCtxSynchronize")

    def _download(self, address: int, size: int) -> bytes | None:
        out = c.create_string_buffer(size)
        with contextlib.suppress(Unreadable):
            source, count = c.c_uint64(address), c.c_size_t(size)
            self._call("cuMemcpyDtoHAsync_v2", out, source, count, self.stream)
            self._call("cuStreamSynchronize", self.stream)
            return out.raw
        return None

    def stall(self) -> int:
        # usleep takes the host function's one argument for its microseconds, and needs no GIL.
        microseconds = c.c_void_p(int(STALL_SECONDS * 1e6))
        self._call("cuLaunchHostFunc", self.stream, c.CDLL(None).usleep, microseconds)
        return self.stream.value or 0

    def is_stalled(self) -> bool:
        with contextlib.suppress(Unreadable):
            self._call("cuStreamQuery", self.stream)
            return False
        return True


def open_device(device_type: int, device_id: int) -> Host:
    """Return access to an Arrow device. Each call makes a new stream."""
    if device_type == abi.CPU:
        return Host()
    if device_type in (abi.CUDA, abi.CUDA_HOST, abi.CUDA_MANAGED):
        return Cuda(max(device_id, 0))
    if device_type == abi.EXT_DEV:
        for index in (0, 1):
            if device_id in (nock.Device(f"{kind}:{index}").id for kind in ("sim", "sim_host")):
                return Sim(f"sim:{index}")
    raise Skip(f"nock cannot read device {device_id} of type {device_type}")


_reader_of = functools.cache(open_device)


def device_of(array: abi.Array) -> Host:
    if isinstance(array, abi.DeviceArray):
        return _reader_of(array.device_type, array.device_id)
    return Host()


def wait_until_ready(array: abi.Array) -> Host:
    device = device_of(array)
    if isinstance(array, abi.DeviceArray) and array.sync_event:
        if not host_can_read(array.sync_event):
            raise Unreadable("sync_event does not point to host memory")
        device.wait_for_event(array.sync_event)
    return device
