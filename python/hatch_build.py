"""Builds the Go program into the wheel, so that the wheel needs no Go."""

import os
import shutil
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GoBuild(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        go = shutil.which("go")
        if go is None:
            raise RuntimeError("building Brenier from source needs Go 1.27 or later on the PATH: see https://go.dev/dl")
        linking = f"-ldflags=-s -X brenier.example/brenier/cmd/brenier/internal/cli.release={self.metadata.version}"
        command = [go, "build", "-trimpath", "-buildvcs=false", linking, "-o", "python/brenier/bin/", "./cmd/brenier"]
        subprocess.run(command, cwd=self.root, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
        build_data["artifacts"].append("python/brenier/bin/*")
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
