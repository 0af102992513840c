"""The form in which a channel delivers an n-dimensional array on a device."""

import ctypes
import math
from typing import Any

from . import _abi, _dlpack
from ._array import DeviceArray
from ._calls import sized
from ._devices import Device

# DLPack's type code and width, by the name that NumPy and PyTorch share.
DTYPES = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": (5, bits) for bits in (32, 64, 128)},
    "bfloat16": (4, 16),
    "bool": (6, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e4m3fnuz": (11, 8),
    "float8_e5m2": (12, 8),
    "float8_e5m2fnuz": (13, 8),
}


class Tensor:
    """An n-dimensional array on a device. Hand it to torch, cupy or jax with from_dlpack."""

    def __init__(self, data: DeviceArray, dtype: str, shape: tuple[int, ...], fortran: bool):
        self._data = data
        self._fortran = fortran
        self.dtype = dtype
        self.shape = shape

    @property
    def device(self) -> Device:
        return self._data.device

    def to(self, device: object, fallback: bool = False, **options: Any) -> "Tensor":
        """Gives the tensor on another device, as DeviceArray.to does."""
        moved = self._data.to(device, fallback, **options)
        return Tensor(moved, self.dtype, self.shape, self._fortran)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        ndim = len(self.shape)
        steps = [self.shape[:i] if self._fortran else self.shape[i + 1 :] for i in range(ndim)]
        numbers = (ctypes.c_int64 * (2 * ndim))(*self.shape, *map(math.prod, steps))
        how = sized(_abi.TensorOptions, flags=_abi.EXCLUSIVE, ndim=ndim)
        how.type_code, how.type_bits = DTYPES[self.dtype]
        how.shape = ctypes.addressof(numbers)
        how.strides = how.shape + 8 * ndim
        return _dlpack.export(self._data._handle, how, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self.device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return _dlpack.to_numpy(self, dtype, copy)

    def __repr__(self) -> str:
        return f"<arrowdev.Tensor {self.dtype} {self.shape} on {self.device}>"
