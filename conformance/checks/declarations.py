"""Reads the declarations out of arrowdev.h, independently of the generator that wrote them."""

import re
from pathlib import Path


def source(header: Path) -> str:
    """The header without comments or line continuations."""
    return re.sub(r"//.*", "", header.read_text()).replace("\\\n", "")


def functions(header: Path) -> dict[str, tuple[str, list[str]]]:
    """Each function's result type and parameter declarations."""
    found = re.findall(r"^(\w[\w *]*) (arrowdev_\w+)\(([^;]*)\);", source(header), re.MULTILINE)
    return {
        name: (result, [" ".join(parameter.split()) for parameter in parameters.split(",")])
        for result, name, parameters in found
    }


def structs(header: Path) -> dict[str, list[str]]:
    """Each struct's member declarations."""
    found = re.findall(r"struct (\w+) \{(.*?)\}", source(header), re.DOTALL)
    return {name: [" ".join(m.split()) for m in body.split(";")[:-1]] for name, body in found}
