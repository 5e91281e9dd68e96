"""Builds the Go program into the wheel, so that the wheel needs no Go. BRENIER_PLATFORM, such as linux/arm64, cross-builds."""

import os
import platform
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# On Linux the program is static, so one wheel serves both C libraries. macOS 13 is the oldest that Go supports.
TAGS = {
    "linux/amd64": "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_13_0_x86_64",
    "darwin/arm64": "macosx_13_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


def own_platform() -> str:
    """This Python's platform, as Go names it."""
    machine = platform.machine().lower()
    return platform.system().lower() + "/" + {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


class GoBuild(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        go = shutil.which("go")
        if go is None:
            raise RuntimeError("building Brenier from source needs Go 1.27 or later on the PATH: see https://go.dev/dl")
        target = os.environ.get("BRENIER_PLATFORM", own_platform())
        environment = {**os.environ, "CGO_ENABLED": "0"}
        tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        if target in TAGS:
            environment["GOOS"], environment["GOARCH"] = target.split("/")
            tag = TAGS[target]
        elif target != own_platform():
            raise RuntimeError(f"BRENIER_PLATFORM must be one of {', '.join(TAGS)}")

        self.scratch = tempfile.TemporaryDirectory()
        command = [go, "build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-o", self.scratch.name, "./cmd/brenier"]
        subprocess.run(command, cwd=self.root, env=environment, check=True)
        (program,) = Path(self.scratch.name).iterdir()
        build_data["force_include"][str(program)] = f"brenier/bin/{program.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{tag}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
