"""Nanoseconds that each tool adds to an empty OpenMP region, a barrier and a tiny task."""

import argparse
import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness import FRONT_END, ROOT, TARGET, interleave, print_table, run, spread

SOURCES = ROOT / "benches/openmp"
BUILT = TARGET / "bench-openmp"
EZTRACE = BUILT / "eztrace"
OPERATIONS = {"region": "empty region", "barrier": "barrier", "task": "tiny task"}
BASELINE, ON = "no tool", "on"
RUN = [FRONT_END, "run", "-o", "out"]
METRICS = ["-e", "region_time", "-e", "region_calls", "-e", "sync_wait", "-e", "omp_task_time"]


@dataclass(frozen=True)
class Runtime:
    """An OpenMP runtime, and what EZTrace can see of it without recompiling."""

    name: str
    compiler: str
    eztrace_module: str
    eztrace_sees: Sequence[str]


@dataclass(frozen=True)
class Tool:
    """What goes in front of the program."""

    prefix: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    sees: Sequence[str] = tuple(OPERATIONS)


RUNTIMES = [
    Runtime("libgomp", "gcc", "openmp", ["region"]),
    Runtime("libomp", "clang-19", "ompt", list(OPERATIONS)),
]


def eztrace(runtime: Runtime) -> Tool:
    """Debian's, unpacked and not installed, since the package conflicts with libomp 19."""
    if not (EZTRACE / "usr/bin/eztrace").exists():
        with tempfile.TemporaryDirectory() as folder:
            run(["apt-get", "download", "libeztrace0", "eztrace"], Path(folder))
            for package in sorted(Path(folder).glob("*.deb"), reverse=True):
                run(["dpkg", "-x", str(package), str(EZTRACE)], BUILT)
    libraries = str(next(EZTRACE.glob("usr/lib/*/libeztrace-core.so")).parent)
    env = {"LD_LIBRARY_PATH": libraries, "EZTRACE_LIBRARY_PATH": libraries}
    prefix = [str(EZTRACE / "usr/bin/eztrace"), "-t", runtime.eztrace_module]
    return Tool(prefix, env, runtime.eztrace_sees)


def build(runtime: Runtime, source: str, name: str, *flags: str) -> str:
    output = str(BUILT / f"{runtime.name}-{name}")
    run([runtime.compiler, "-O2", "-g", *flags, "-o", output, str(SOURCES / source)], BUILT)
    return output


def reference(runtime: Runtime, name: str, *flags: str) -> Tool:
    library = build(runtime, f"{runtime.name}.c", name, "-shared", "-fPIC", *flags)
    return Tool(env={"LD_PRELOAD": library})


def tools(runtime: Runtime) -> dict[str, Tool]:
    return {
        BASELINE: Tool(),
        "empty callbacks": reference(runtime, "empty.so"),
        "off": Tool([*RUN, "--no-consult", "--"]),
        "floor": reference(runtime, "floor.so", "-DFLOOR"),
        ON: Tool([*RUN, "--no-consult", *METRICS, "--"]),
        "on, and sampled": Tool([*RUN, "--no-consult", *METRICS, "-e", "cpu by Region", "--"]),
        "task graph": Tool([*RUN, "--no-consult", "-e", "task_graph", "--"]),
        "EZTrace": eztrace(runtime),
    }


def check_count(folder: Path, regions: float) -> None:
    """A tool that saw nothing would look cheap."""
    shown = run([FRONT_END, "show", "region_calls", "--json", "--from", "out"], folder).stdout
    if round(json.loads(shown)["total"]) != regions:
        raise SystemExit(f"{regions} regions were measured as {shown}")


def compare(runtime: Runtime, threads: int, rounds: int) -> None:
    program, cases = build(runtime, "constructs.c", "constructs", "-fopenmp"), tools(runtime)
    team = {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}

    def measure(name: str) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            done = run([*cases[name].prefix, program], Path(folder), {**team, **cases[name].env})
            line = next(line for line in done.stdout.splitlines() if line.startswith("{"))
            figures: dict[str, float] = json.loads(line)
            if name == ON:
                check_count(Path(folder), figures["regions"])
        return figures

    runs = interleave({name: partial(measure, name) for name in cases}, rounds)

    def cell(name: str, operation: str) -> str:
        if operation not in cases[name].sees:
            return "not seen"
        if name == BASELINE:
            return spread([each[operation] for each in runs[name]], 0)
        # Within a round, since a virtual machine's cores move nearer and farther apart.
        pairs = zip(runs[name], runs[BASELINE], strict=True)
        return spread([each[operation] - alone[operation] for each, alone in pairs], 0)

    rows = [[name, *(cell(name, operation) for operation in OPERATIONS)] for name in cases]
    title = f"{runtime.name}, team of {threads}: ns with no tool, then ns added; median (quartiles)"
    print_table(f"{title} of {rounds} interleaved runs", [["", *OPERATIONS.values()], *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    BUILT.mkdir(parents=True, exist_ok=True)
    for runtime in RUNTIMES:
        for threads in options.threads:
            compare(runtime, threads, options.rounds)


if __name__ == "__main__":
    main()
