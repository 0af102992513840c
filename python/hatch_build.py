"""Adds what is built to the wheel, and the third-party notices to the wheel and the sdist.

ARROWDEV_LIBRARY packs an existing library instead, and the command and notices beside it.
"""

import os
import runpy
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NOTICES = "THIRD_PARTY_NOTICES"


class LibraryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        packed, notices = build_data["force_include"], self._make(NOTICES)
        if self.target_name == "sdist":
            packed[notices] = NOTICES
            return
        packed[notices] = f"arrowdev-{self.metadata.version}.dist-info/licenses/{NOTICES}"
        root, compiler = Path(self.root), runpy.run_path(f"{self.root}/python/native/build.py")
        library = os.environ.get("ARROWDEV_LIBRARY") or self._make("libarrowdev.so")
        command = self._make("arrowdev")
        if version == "editable":
            # It finds the library and the command in the checkout's build folder.
            compiler["build"](root / "python" / "arrowdev")
        else:
            (folder := root / "build" / "wheel-module").mkdir(parents=True, exist_ok=True)
            module = compiler["build"](folder)
            packed[str(module)] = f"arrowdev/{module.name}"
            packed[os.path.realpath(library)] = "arrowdev/libarrowdev.so"
            packed[command] = "arrowdev/arrowdev"
        build_data.update(pure_python=False, infer_tag=True)
        if compiler["STABLE"]:
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data["tag"] = f"cp310-abi3-{platform}"

    def _make(self, name: str) -> str:
        """Gives the path of one of make's products, which is built unless it is given."""
        if (given := os.environ.get("ARROWDEV_LIBRARY")) and Path(given).with_name(name).is_file():
            return os.path.abspath(Path(given).with_name(name))
        if missing := [
            tool for tool in (os.environ.get("GO", "go"), "make") if not shutil.which(tool)
        ]:
            raise RuntimeError(
                f"building arrowdev needs Go, make and a C compiler, and {missing[0]} is not on "
                "PATH; install it, or install a built wheel"
            )
        subprocess.run(["make", "--silent", f"build/{name}"], cwd=self.root, check=True)
        return f"{self.root}/build/{name}"
