"""Every function in the header refuses NULL pointers and made-up handles, with a message.

Usage: refusals.py HEADER LIBRARY
"""

import ctypes
import itertools
import sys
from pathlib import Path

from declarations import functions, structs

INVALID_ARGUMENT, STALE_HANDLE, FORKED = 1, 3, 14
# They take no handle, and all their pointers are optional.
NOTHING_TO_REFUSE = {"arrowdev_declare_worker", "arrowdev_notice_subscribe", "arrowdev_trace_mark"}


class Error(ctypes.Structure):
    _fields_ = (("numbers", ctypes.c_int32 * 3), ("message", ctypes.c_char * 4084))


def main(header: str, path: str) -> int:
    library = ctypes.CDLL(path)
    members = structs(Path(header))
    handles = {name for name, fields in members.items() if fields == ["uint64_t id"]}

    def argument(parameter: str, handle: int, null: bool) -> object:
        kind = parameter.removeprefix("const ").split()[0]
        if "*" not in parameter or null:
            return ctypes.c_uint64(handle if kind in handles else 0)
        memory = (ctypes.c_uint32 * 4096)()
        if members.get(kind.rstrip("*"), [""])[0] == "uint32_t struct_size":
            memory[0] = ctypes.sizeof(memory) // 2 if "const" not in parameter else 8
        return memory

    calls = failures = 0
    for name, (result, declared) in functions(Path(header)).items():
        parameters = declared[:-1]
        takes_handle = any(parameter.split()[0] in handles for parameter in parameters)
        takes_pointer = any("*" in parameter for parameter in parameters)
        if result != "int32_t" or name in NOTHING_TO_REFUSE or not (takes_handle or takes_pointer):
            continue
        nulls = (True, False) if takes_handle else (True,)
        for handle, null in itertools.product((0, 0xA5A5A5A5A5A5A5A5), nulls):
            error = Error()
            arguments = [argument(parameter, handle, null) for parameter in parameters]
            status = getattr(library, name)(*arguments, ctypes.byref(error))
            silent = getattr(library, name)(*arguments, None)
            calls += 2
            refused = status in (INVALID_ARGUMENT, STALE_HANDLE, FORKED)
            if not (refused and error.message and status == silent == error.numbers[0]):
                print(f"{name} gave {status}, then {silent}: {error.message!r}")
                failures += 1
    print(f"{calls} calls, {failures} failures")
    return int(failures > 0 or calls == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
