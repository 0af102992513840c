"""Builds the library and the compiled module into the wheel.

ARROWDEV_LIBRARY packs an existing build of the library instead.
"""

import os
import runpy
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root, compiler = Path(self.root), runpy.run_path(f"{self.root}/python/native/build.py")
        library = Path(os.environ.get("ARROWDEV_LIBRARY") or self._build())
        if version == "editable":
            # It finds the library in the checkout's build folder.
            compiler["build"](root / "python" / "arrowdev")
        else:
            (folder := root / "build" / "wheel-module").mkdir(parents=True, exist_ok=True)
            module = compiler["build"](folder)
            build_data["force_include"][str(module)] = f"arrowdev/{module.name}"
            build_data["force_include"][str(library.resolve())] = "arrowdev/libarrowdev.so"
        build_data.update(pure_python=False, infer_tag=True)
        if compiler["STABLE"]:
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data["tag"] = f"cp310-abi3-{platform}"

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
