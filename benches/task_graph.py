"""How near work and span come to known values, and the memory that a huge task graph adds."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from harness import FRONT_END, ROOT, print_table, run

PROGRAMS = ROOT / "tests/task_graph/programs"
COMPILERS = {"libgomp": "gcc", "libomp": "clang-19"}
SHAPES = ["chain", "fan", "tree", "wavefront"]
RUN = [FRONT_END, "run", "--no-consult", "-e", "task_graph", "--force", "-o", "out", "--"]
TEAM = {"OMP_NUM_THREADS": "2"}


def measure(command: list[str], folder: Path) -> tuple[Any, Any]:
    """What the program says of itself, and what `tasks` says."""
    own = run([*RUN, *command], folder, TEAM).stdout
    graph = run([FRONT_END, "tasks", "--json", "--from", "out"], folder).stdout
    return json.loads(own), json.loads(graph)


def errors(shape: str, folder: Path) -> str:
    known, graph = measure(["./shapes", shape], folder)
    return ", ".join(f"{graph[figure] / known[figure] - 1:+.2%}" for figure in ("work", "span"))


def added_megabytes(tasks: int, folder: Path) -> str:
    command = ["./many", "tree", str(tasks)]
    alone = json.loads(run(command, folder, TEAM).stdout)
    measured, graph = measure(command, folder)
    if graph["tasks"] != tasks or graph["caveats"]:
        raise SystemExit(f"{tasks} tasks were measured as {graph}")
    return f"{(measured['peak_bytes'] - alone['peak_bytes']) / 1e6:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=50_000_000)
    options = parser.parse_args()
    rows = [["", *SHAPES, f"MB added by {options.tasks:,} tasks"]]
    for runtime, compiler in COMPILERS.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for program in ("shapes", "many"):
                source = str(PROGRAMS / f"{program}.c")
                run([compiler, "-O2", "-g", "-fopenmp", "-o", program, source], folder)
            accuracy = [errors(shape, folder) for shape in SHAPES]
            rows.append([runtime, *accuracy, added_megabytes(options.tasks, folder)])
    print_table("Task graphs on 2 threads: error of work and of span, and peak memory", rows)


if __name__ == "__main__":
    main()
