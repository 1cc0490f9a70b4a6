"""What a default run costs a program of nothing but empty regions, beside an idle tool."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

from harness import FRONT_END, interleave, print_table, run, spread
from openmp import BASELINE, BUILT, RUN, RUNTIMES, Runtime, Tool, build, reference

IDLE, DEFAULT = "empty callbacks", "a default run"


def compare(runtime: Runtime, threads: int, rounds: int, regions: int) -> None:
    program = build(runtime, "regions.c", "regions", "-fopenmp", f"-DREGIONS={regions}")
    team = {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}
    cases = {
        BASELINE: Tool(),
        IDLE: reference(runtime, "empty.so"),
        "nothing enabled": Tool([*RUN, "--no-consult", "--"]),
        DEFAULT: Tool([*RUN, "--"]),
    }
    diagnosed = []

    def measure(name: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            done = run([*cases[name].prefix, program], Path(folder), {**team, **cases[name].env})
            if name == DEFAULT:
                report = run([FRONT_END, "report", "--json", "--from", "out"], Path(folder))
                found = [it["hypothesis"] for it in json.loads(report.stdout)["findings"]]
                diagnosed.append(found[:1] == ["TooSmallRegions"])
        return float(done.stdout)

    times = interleave({name: partial(measure, name) for name in cases}, rounds)
    rows = [["", "ns a region", "% over the empty callbacks"]]
    for name, nanos in times.items():
        # Within a round, since a virtual machine's cores move nearer and farther apart.
        over = [(own / idle - 1) * 100 for own, idle in zip(nanos, times[IDLE], strict=True)]
        rows.append([name, spread(nanos, 0), spread(over)])
    title = f"{runtime.name}, team of {threads}: median (quartiles) of {rounds} interleaved runs"
    print_table(f"{title}; TooSmallRegions came first in {sum(diagnosed)}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--regions", type=int, default=2_500_000)
    parser.add_argument("--runtime", choices=[runtime.name for runtime in RUNTIMES])
    options = parser.parse_args()
    BUILT.mkdir(parents=True, exist_ok=True)
    for runtime in RUNTIMES:
        if options.runtime in (None, runtime.name):
            compare(runtime, options.threads, options.rounds, options.regions)


if __name__ == "__main__":
    main()
