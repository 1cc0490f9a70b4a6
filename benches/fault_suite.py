"""The programs in faults/: what each one's header says, and how to build and run it.

A header has lines of `KEY: VALUE` in comments:

    build: gcc -fopenmp           the compiler and its flags; the twin adds -DREPAIRED
    launch: NAME=VALUE mpirun -n 2   what goes before the program, if anything
    repaired launch: ...          the twin's, if it differs
    expect: HYPOTHESIS; PLACE; WORD, THIS|THAT   one line a fault, and none if healthy
    starts: from (\\S+) s          finds the fault's start in the output; otherwise it is 0

PLACE is `anywhere`, or a name that comments mark: `<name/>` on a line, or `<name>` to `</name>`.
The cause must contain each word, or one of its alternatives, in either case.
Every program prints `result NUMBER`.
"""

import hashlib
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, TARGET, Finished, run

SOURCES = ROOT / "benches" / "faults"
BUILT = TARGET / "faults"
LIMIT_SECONDS = 60
SETTINGS = {
    "OMP_NUM_THREADS": "2",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


class RunFailed(Exception):
    """A command failed, or passed its time limit."""


@dataclass(frozen=True)
class Fault:
    """What a right finding says. No `lines` means that any place will do."""

    hypothesis: str
    lines: frozenset[int]
    words: list[str]


def marked_lines(source: Path, name: str) -> frozenset[int]:
    """The numbers of the lines that comments mark as `name`."""
    lines = set()
    inside = False
    for number, line in enumerate(source.read_text().splitlines(), start=1):
        inside = inside or line.endswith(f" <{name}>")
        if inside or line.endswith(f" <{name}/>"):
            lines.add(number)
        inside = inside and not line.endswith(f" </{name}>")
    if inside or not lines:
        raise SystemExit(f"{source}: the marker <{name}> is missing or never closed")
    return frozenset(lines)


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder to run in, on a disk: /tmp may be memory, where I/O never blocks."""
    with tempfile.TemporaryDirectory(dir=BUILT) as name:
        yield Path(name)


def execute(words: Sequence[str], folder: Path) -> Finished:
    """Runs `[NAME=VALUE]... COMMAND`. Unlike `harness.run` it leaves malloc's defaults alone."""
    limited = ["timeout", "--kill-after=5", str(LIMIT_SECONDS), "env", *words]
    env = {**os.environ, **SETTINGS}
    start = time.perf_counter()
    done = subprocess.run(limited, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunFailed(f"{shlex.join(words)} ended with status {done.returncode}:\n{done.stderr}")
    return Finished(time.perf_counter() - start, done.stdout)


class Program:
    """One source file: a faulty program and its twin, or a healthy program."""

    def __init__(self, source: Path) -> None:
        text = source.read_text()
        keys = "build|launch|repaired launch|expect|starts"
        fields = re.findall(rf"^(?://|!) ({keys}): (.+)$", text, re.MULTILINE)
        self.source = source
        self.name = source.stem
        self.digest = hashlib.sha256(text.encode()).hexdigest()
        self.header: dict[str, str] = dict(fields)
        self.faults = [self._fault(value) for key, value in fields if key == "expect"]
        self.variants = ["original", "repaired"] if self.faults else ["original"]

    def _fault(self, expectation: str) -> Fault:
        hypothesis, place, words = expectation.split("; ")
        lines = frozenset() if place == "anywhere" else marked_lines(self.source, place)
        return Fault(hypothesis, lines, words.split(", "))

    def _binary(self, variant: str) -> Path:
        return BUILT / variant / self.name

    def build(self) -> None:
        """Builds the variants that are older than the source."""
        for variant in self.variants:
            binary = self._binary(variant)
            if binary.exists() and binary.stat().st_mtime > self.source.stat().st_mtime:
                continue
            binary.parent.mkdir(parents=True, exist_ok=True)
            flags = ["-O2", "-g", *(["-DREPAIRED"] if variant == "repaired" else [])]
            files = ["-o", str(binary), str(self.source), "-lm"]
            with scratch() as folder:  # Takes Fortran's module files.
                run([*shlex.split(self.header["build"]), *flags, *files], folder)

    def launch(self, variant: str, folder: Path, tool: Sequence[str] = ()) -> Finished:
        """Runs a variant, with `tool` in front of its launcher."""
        words = shlex.split(self.header.get(f"{variant} launch", self.header.get("launch", "")))
        settings = [word for word in words if re.match(r"\w+=", word)]
        return execute(
            [*settings, *tool, *words[len(settings) :], str(self._binary(variant))], folder
        )

    def printed(self, pattern: str, done: Finished) -> float:
        """The number that `pattern` captures in the program's output."""
        match = re.search(pattern, done.stdout)
        if not match:
            raise RunFailed(f"{self.name} printed nothing like '{pattern}':\n{done.stdout}")
        return float(match[1])

    def fault_start(self, done: Finished) -> float:
        """Seconds into that run. The launch counts as part of a fault that is always there."""
        return self.printed(self.header["starts"], done) if "starts" in self.header else 0.0


def programs(patterns: Sequence[str]) -> list[Program]:
    """The programs whose names contain one of `patterns`, or all. Healthy ones come last."""
    every = [Program(it) for it in SOURCES.iterdir() if it.suffix in (".c", ".cpp", ".F90")]
    every.sort(key=lambda it: (not it.faults, it.name))
    for pattern in patterns:
        if not any(pattern in it.name for it in every):
            raise SystemExit(f"No program in {SOURCES} has '{pattern}' in its name")
    return [it for it in every if not patterns or any(each in it.name for each in patterns)]
