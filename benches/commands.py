"""How long the commands take, from their start to their exit."""

import shlex
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import FRONT_END, ROOT, interleave, print_table, run, spread

ROUNDS = 21
MELT = f"lmp -in {shlex.quote(str(ROOT / 'examples/melt.lmp'))} -log none -screen none"
COMMANDS = [
    "run --force -o true.paradyn -- true",
    "status --connect idle",
    "enable rss '/Machine/*' --connect idle",
    "show cpu --connect idle",
    "show cpu --from melt.paradyn",
    "show cpu --by Code --from melt.paradyn",
    "report --from melt.paradyn",
]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = {"PARADYN_RUNTIME_DIR": str(folder / "sockets")}

        def milliseconds(line: str) -> float:
            return run([FRONT_END, *shlex.split(line)], folder, env).seconds * 1e3

        milliseconds(f"run -o melt.paradyn -- {MELT} -var steps 300")
        idle = [FRONT_END, "run", "--name", "idle", "--", "/bin/cat"]
        # Leaving the block closes the program's stdin, which ends it.
        with subprocess.Popen(
            idle, cwd=folder, env=env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        ):
            time.sleep(1)
            times = interleave({line: partial(milliseconds, line) for line in COMMANDS}, ROUNDS)
    rows = [["paradyn-fe", "ms"], *([f"`{line}`", spread(ms)] for line, ms in times.items())]
    print_table(f"Commands: median (quartiles) of {ROUNDS} interleaved runs", rows)


if __name__ == "__main__":
    main()
