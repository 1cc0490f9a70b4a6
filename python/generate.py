"""The build step that generates `paradyn.v1` from the repository's proto files."""

import os
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from grpc_tools import protoc  # type: ignore[import-untyped]
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def generate(proto: Path, out: Path) -> None:
    files = [str(file) for file in sorted(proto.glob("paradyn/v1/*.proto"))]
    files = [file for file in files if not file.endswith("daemon.proto")]
    if not files:
        raise RuntimeError(f"{proto} is missing: install from a checkout of the whole repository")
    # protoc looks for the plugins of mypy-protobuf on the PATH.
    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    outputs = [f"--{kind}_out={out}" for kind in ["python", "grpc_python"]]
    stubs = [f"--{kind}_out=quiet:{out}" for kind in ["mypy", "mypy_grpc"]]
    if protoc.main(["protoc", f"-I{proto}", *outputs, *stubs, *files]) != 0:
        raise RuntimeError("protoc failed")
    (out / "paradyn/v1/__init__.py").touch()


class Generate(BuildHookInterface[Any]):
    def initialize(self, _: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        out = Path(self.scratch.name)
        generate(Path(self.root).parent / "proto", out)
        build_data["force_include"][str(out / "paradyn/v1")] = "paradyn/v1"
        # The generated code refuses to load with older ones.
        header = (out / "paradyn/v1/model_pb2.py").read_text()
        protobuf = header.split("Protobuf Python Version: ")[1].split()[0]
        build_data["dependencies"] += [
            f"grpcio>={version('grpcio-tools')}",
            f"protobuf>={protobuf}",
        ]
