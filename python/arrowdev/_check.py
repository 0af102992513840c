"""Holds someone else's producer to the rules of Arrow's C interfaces."""

import ctypes
from typing import Any, NamedTuple

from . import _abi, _capsules
from ._calls import call, nanoseconds
from ._errors import text
from ._library import c

_MAX_FINDINGS = 1024
_PROTOCOLS = {
    "device_array": (c.producer_check_array, _capsules.DEVICE_ARRAY),
    "array": (c.producer_check_array_cpu, _capsules.ARRAY),
    "device_stream": (c.producer_check_stream, _capsules.DEVICE_STREAM),
    "stream": (c.producer_check_stream_cpu, _capsules.STREAM),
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
        inputs = [_capsules.pointer(schema, _capsules.SCHEMA), _capsules.pointer(array, name)]
    else:
        inputs = [_capsules.pointer(exported, name)]
    if chosen != "array":
        inputs.append(nanoseconds(timeout))
    found, count = (_abi.Finding * _MAX_FINDINGS)(), ctypes.c_int64()
    call(function, *inputs, found, len(found), ctypes.byref(count))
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
