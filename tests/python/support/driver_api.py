"""A few calls of CUDA's driver API, for programs that run under `nock run`. It needs no NumPy.

The tests copy this file into a folder of packages, so that a report names their own lines.
"""

import ctypes as c

PTX = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry store(.param .u64 values, .param .u64 index) {
  .reg .u64 a, i;
  ld.param.u64 a, [values]; ld.param.u64 i, [index]; mad.lo.s64 a, i, 4, a;
  st.global.u32 [a], 7;
}
.visible .entry load(.param .u64 values, .param .u64 index) {
  .reg .u64 a, i; .reg .u32 v;
  ld.param.u64 a, [values]; ld.param.u64 i, [index]; mad.lo.s64 a, i, 4, a;
  ld.volatile.global.u32 v, [a];
}
"""
driver = c.CDLL("libcuda.so.1")
word = c.c_uint64


class Handle(c.Structure):
    _fields_ = (("words", word * 8),)


def call(name, *arguments):
    return getattr(driver, name)(*(word(a) if isinstance(a, int) else a for a in arguments))


def made(name, *arguments):
    """Call a function whose first argument receives its product."""
    product = word()
    result = call(name, c.byref(product), *arguments)
    assert result == 0, (name, result)
    return product.value


def allocate(size):
    return made("cuMemAlloc_v2", size)


def free(address):
    return call("cuMemFree_v2", address)


def launch(kernel, values, index, threads=1, stream=0):
    function = made("cuModuleGetFunction", module, kernel.encode())
    parameters = word(values), word(index)
    pointers = (word * 2)(*map(c.addressof, parameters))
    return call("cuLaunchKernel", function, 1, 1, 1, threads, 1, 1, 0, stream, pointers, 0)


def wait():
    return call("cuCtxSynchronize")


def first_value(address):
    value = c.c_int32()
    assert call("cuMemcpyDtoH_v2", c.byref(value), address, 4) == 0
    return value.value


assert call("cuInit", 0) == 0
assert call("cuCtxSetCurrent", made("cuDevicePrimaryCtxRetain", 0)) == 0
module = made("cuModuleLoadData", PTX)
