"""Reading a tensor back, wherever it is."""

import ctypes

import numpy as np

from support.c_structs import VersionedTensor, inside


def read(tensor):
    """Returns a NumPy copy. NumPy has no bfloat16, so that type becomes float32."""
    if getattr(tensor, "dtype", None) != "bfloat16":
        return np.from_dlpack(tensor, device="cpu").copy()
    inner = inside(tensor.__dlpack__(max_version=(1, 0), dl_device=(1, 0)), VersionedTensor)
    bits = np.frombuffer(ctypes.string_at(inner.data, 2 * int(np.prod(tensor.shape))), np.uint16)
    return (bits.astype(np.uint32) << 16).view(np.float32).reshape(tensor.shape)


def described(tensor):
    return inside(tensor.__dlpack__(max_version=(1, 0)), VersionedTensor)
