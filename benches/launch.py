"""What a port, a launcher and a node's own daemon add to the start and end of a job."""

import shlex
import tempfile
from functools import partial
from pathlib import Path

from harness import FRONT_END, interleave, print_table, run, spread

ROUNDS = 15
MPIRUN = "mpirun.openmpi --allow-run-as-root --oversubscribe -n 4"
RUN = f"{shlex.quote(FRONT_END)} run --force -o a.paradyn"
COMMANDS = {
    "`run -- true`": f"{RUN} -- true",
    "the same with `--listen`": f"{RUN} --listen 127.0.0.1 -- true",
    "`mpirun -n 4 true`": f"{MPIRUN} true",
    "`run -- mpirun -n 4 true`": f"{RUN} -- {MPIRUN} true",
    "`mpirun -n 4 run -- true`": f"{MPIRUN} {RUN} --listen 127.0.0.1 -- true",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        env = {"PARADYN_RUNTIME_DIR": f"{name}/sockets", "HOME": name}

        def milliseconds(line: str) -> float:
            return run(shlex.split(line), Path(name), env).seconds * 1e3

        cases = {case: partial(milliseconds, line) for case, line in COMMANDS.items()}
        times = interleave(cases, ROUNDS)
    rows = [["command", "ms"], *([case, spread(ms)] for case, ms in times.items())]
    print_table(f"Launching: median (quartiles) of {ROUNDS} interleaved runs", rows)


if __name__ == "__main__":
    main()
