"""Holds someone else's producer to the rules of Arrow's C interfaces."""

import ctypes
from typing import Any, NamedTuple

from . import _abi
from ._errors import text
from ._library import c, call, nanoseconds
from ._native import capsule_pointer

_MAX_FINDINGS = 1024
_PROTOCOLS = {
    "device_array": ("producer_check_array", "arrow_device_array"),
    "array": ("producer_check_array_cpu", "arrow_array"),
    "device_stream": ("producer_check_stream", "arrow_device_array_stream"),
    "stream": ("producer_check_stream_cpu", "arrow_array_stream"),
}


class Finding(NamedTuple):
    """One departure from a rule. Its level is "must", "should" or "unchecked"."""

    rule: str
    level: str
    field: str
    message: str
    batch: int | None

    def __str__(self) -> str:
        return f"{self.level} ({self.rule}){self.field and ' at '}{self.field}: {self.message}"


def check(source: Any, protocol: str | None = None, timeout: float | None = 60.0) -> list[Finding]:
    """Lists the rules that an object's export breaks. A stream is read to its end.

    `protocol` is "device_array", "array", "device_stream" or "stream"; by default it is the first
    of those that the object offers.
    """
    offered = [name for name in _PROTOCOLS if hasattr(source, f"__arrow_c_{name}__")]
    chosen = protocol or next(iter(offered), None)
    if chosen is None or chosen not in offered:
        raise TypeError(
            f"{type(source).__name__} offers {offered or 'no protocol'}, "
            f"not {protocol or 'an Arrow array or stream'}"
        )
    function, name = _PROTOCOLS[chosen]
    exported = getattr(source, f"__arrow_c_{chosen}__")()
    if chosen.endswith("array"):
        schema, array = exported
        inputs = [capsule_pointer(schema, "arrow_schema"), capsule_pointer(array, name)]
    else:
        inputs = [capsule_pointer(exported, name)]
    if chosen != "array":
        inputs.append(nanoseconds(timeout))
    found, count = (_abi.Finding * _MAX_FINDINGS)(), ctypes.c_int64()
    call(getattr(c, function), *inputs, found, len(found), ctypes.byref(count))
    return [
        Finding(
            c.rule_name(f.rule).decode(),
            c.level_name(f.level).decode(),
            text(f.field),
            text(f.message),
            None if f.batch < 0 else f.batch,
        )
        for f in found[: count.value]
    ]
