"""Element types."""

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tcc.errors import InputError

Array = NDArray[Any]


class DType(enum.StrEnum):
    """An element type, equal to its name."""

    # In the order of tcc_dtype.
    BOOL = "bool"
    U8 = "u8"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    F16 = "f16"
    BF16 = "bf16"
    F32 = "f32"
    F64 = "f64"

    @classmethod
    def of(cls, value: object) -> "DType":
        """From a name such as "f32" or "float32", or a type of NumPy or PyTorch."""
        if isinstance(value, str) and value in DTYPES:
            return cls(value)
        name = np.dtype(value).name if isinstance(value, type) else getattr(value, "name", value)
        name = str(name).removeprefix("torch.")
        if name not in _LONG_NAMES:
            raise InputError(f"tcc has no type {name}; it has {', '.join(cls)}")
        return DTYPES[_LONG_NAMES.index(name)]

    @property
    def code(self) -> int:
        return DTYPES.index(self)

    @property
    def itemsize(self) -> int:
        return BITS[self.code].itemsize

    @property
    def is_floating_point(self) -> bool:
        return "f" in self.value

    @property
    def numpy(self) -> np.dtype[Any]:
        """The NumPy type that holds the values, which for bf16 is float32."""
        return BITS[(DType.F32 if self is DType.BF16 else self).code]


DTYPES = tuple(DType)
_LONG_NAMES = (
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64"),
)
# NumPy's types of the same sizes.
BITS = tuple(np.dtype(name.replace("bfloat", "uint")) for name in _LONG_NAMES)
