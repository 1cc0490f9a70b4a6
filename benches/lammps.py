"""How much slower a LAMMPS melt runs under each profiler, from the command to its exit."""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

from harness import FRONT_END, ROOT, interleave, print_table, run, spread

BASELINE = "no profiler"
PERF = ["perf", "record", "--no-bpf-event", "--call-graph", "dwarf", "-o", "out"]
PROFILERS = {
    BASELINE: [],
    "paradyn-fe run": [FRONT_END, "run", "--force", "-o", "out", "--"],
    "perf record --call-graph dwarf": [*PERF, "--"],
    "the same at our 199 Hz": [*PERF, "-F", "199", "--"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--steps", type=int, default=1000, help="time steps of the melt")
    options = parser.parse_args()
    melt = ["lmp", "-in", str(ROOT / "examples/melt.lmp"), "-log", "none", "-screen", "none"]
    melt += ["-var", "steps", str(options.steps)]

    megabytes: dict[str, float] = {}

    def measure(name: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            seconds = run([*PROFILERS[name], *melt], Path(folder)).seconds
            megabytes[name] = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
        return seconds

    times = interleave({name: partial(measure, name) for name in PROFILERS}, options.rounds)
    baseline = statistics.median(times[BASELINE])
    rows = [["", "seconds", "% slower", "MB written"]]
    for name, seconds in times.items():
        slower = [(each / baseline - 1) * 100 for each in seconds]
        rows.append([name, spread(seconds, 2), spread(slower), f"{megabytes[name]:.2f}"])
    print_table(f"LAMMPS melt: median (quartiles) of {options.rounds} interleaved runs", rows)


if __name__ == "__main__":
    main()
