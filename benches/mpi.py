"""The nanoseconds that measuring adds to small MPI operations on two ranks of one node."""

import argparse
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

from harness import FRONT_END, ROOT, interleave, print_table, run, spread

SOURCES = ROOT / "benches" / "mpi"
OPERATIONS = ["message", "Allreduce", "exchange"]
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "UCX_TLS": "self,sm",
}
METRICS = ["mpi_time", "mpi_calls", "msgs", "msg_bytes_sent", "msg_bytes_recv", "sync_wait"]


def commands(library: str, mpip: Path | None, folder: Path) -> dict[str, list[str]]:
    """Builds the programs, and returns the command for each tool."""
    compiler = [f"mpicc.{library}", "-O2", "-g", "-w", "-o"]
    run([*compiler, "operations", str(SOURCES / "operations.c")], folder)
    for name, flags in [("empty.so", []), ("floor.so", ["-DFLOOR"])]:
        run([*compiler, name, "-shared", "-fPIC", *flags, str(SOURCES / "wrappers.c")], folder)

    def job(*settings: str) -> list[str]:
        hardware_threads = ["--use-hwthread-cpus"] if library == "openmpi" else []
        mpirun = [f"mpirun.{library}", *hardware_threads, "--bind-to", "hwthread", "-n", "2"]
        return [*mpirun, "env", *settings, "./operations"]

    ours = [FRONT_END, "run", "--force", "-o", "out"]
    only_mpi = [word for metric in METRICS for word in ("-e", metric)]
    tools = {
        "nothing": job(),
        "empty wrappers": job("LD_PRELOAD=./empty.so"),
        "floor: the clock and an add": job("LD_PRELOAD=./floor.so"),
        "ours, nothing enabled": [*ours, "--no-consult", "--", *job()],
        "ours, all MPI metrics": [*ours, "--no-consult", *only_mpi, "--", *job()],
        "ours, a default run": [*ours, "--", *job()],
    }
    if mpip:
        tools["mpiP without call sites"] = job(f"LD_PRELOAD={mpip.resolve()}", "MPIP=-k 0")
        tools["mpiP with call sites"] = job(f"LD_PRELOAD={mpip.resolve()}", "MPIP=-k 1")
    return tools


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--library", choices=["openmpi", "mpich"], default="openmpi")
    parser.add_argument("--mpip", type=Path, help="libmpiP.so, built for that library")
    options = parser.parse_args()

    # By tool and operation: the ns of the library's own, and those added.
    figures: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tools = commands(options.library, options.mpip, folder)

        def measure(tool: str) -> float:
            done = run(tools[tool], folder, SETTINGS)
            for words in map(str.split, done.stdout.splitlines()):
                if words[:1] == ["="]:
                    figures[tool, words[1]].append([float(word) for word in words[2:]])
            return done.seconds

        interleave({tool: partial(measure, tool) for tool in tools}, options.rounds)

    def column(tool: str, operation: str, index: int) -> list[float]:
        return [each[index] for each in figures[tool, operation]]

    rows = [["", *OPERATIONS]]
    rows.append(["the operation", *(spread(column("nothing", it, 0), 0) for it in OPERATIONS)])
    rows += [[tool, *(spread(column(tool, it, 1), 0) for it in OPERATIONS)] for tool in tools]
    runs = f"median (quartiles) of {options.rounds} interleaved runs"
    print_table(f"Added ns with {options.library}: {runs}", rows)


if __name__ == "__main__":
    main()
