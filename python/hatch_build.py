"""Builds the library into the wheel. ARROWDEV_LIBRARY packs an existing build instead."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = Path(os.environ.get("ARROWDEV_LIBRARY") or self._build())
        # An editable install finds the library in the checkout's build folder.
        if version != "editable":
            build_data["force_include"][str(library.resolve())] = "arrowdev/libarrowdev.so"
        # ctypes ties the wheel to a platform, but not to a version of Python.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def _build(self) -> Path:
        if missing := [
            tool for tool in (os.environ.get("GO", "go"), "make") if not shutil.which(tool)
        ]:
            raise RuntimeError(
                f"building arrowdev needs Go, make and a C compiler, and {missing[0]} is not on "
                "PATH; install it, or install a built wheel"
            )
        subprocess.run(["make", "build/libarrowdev.so"], cwd=self.root, check=True)
        return Path(self.root, "build", "libarrowdev.so")
