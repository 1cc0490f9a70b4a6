"""How the commands and the tool's own CPU time grow when one size of a live run grows tenfold."""

import argparse
import json
import shlex
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import FRONT_END, ROOT, cpu_seconds, print_table, run, serving, wait_for

import paradyn

REPEATS = 3
WATCHED_SECONDS = 3
COMMANDS = {
    "status": "status",
    "show": "show cpu",
    "show --by": "show cpu --by Machine",
    "resources": "resources /Machine/*/*/*",
    "enable": "enable io_bytes /Machine/*/*/thread-{}",
    "phase start": "phase start next",
    "report": "report",
    "save": "save --force copy",
    "export": "export --format csv --force -o copy.csv",
}


def instances(live: paradyn.Run, count: int, _: ExitStack) -> None:
    for number in range(count):
        live.enable("page_faults", f"/Machine/*/*/thread-{number}")


def phases(live: paradyn.Run, count: int, _: ExitStack) -> None:
    for _number in range(count):
        live.start_phase("step")


def subscribers(live: paradyn.Run, count: int, held: ExitStack) -> None:
    for _ in range(count):
        held.enter_context(live.subscribe("cpu", "rss"))


@dataclass(frozen=True)
class Size:
    """Something that a run can have more of: through its program's arguments, or a client."""

    name: str
    usual: int
    arguments: str = "1 2"
    grow: Callable[[paradyn.Run, int, ExitStack], None] = lambda *_: None


SIZES = [
    Size("threads", 100, "1 {}"),
    Size("processes", 50, "{} 1"),
    Size("instances", 100, grow=instances),
    Size("phases", 100, grow=phases),
    Size("subscribers", 10, grow=subscribers),
]


def measure(size: Size, count: int, folder: Path) -> list[float]:
    """The daemon's and the front end's CPU time for each second, then each command's time."""
    env = {"PARADYN_RUNTIME_DIR": str(folder / "sockets")}
    program = ["./crowd", *size.arguments.format(count).split()]

    def command(line: str) -> float:
        lines = (shlex.split(line.format(10**6 + repeat)) for repeat in range(REPEATS))
        return statistics.median(run([FRONT_END, *it], folder, env).seconds for it in lines)

    with ExitStack() as held:
        held.enter_context(
            serving([FRONT_END, "run", "--force", "-oa", "--", *program], folder, env)
        )
        path = wait_for(lambda: next(folder.glob("sockets/*.sock"), None))
        size.grow(held.enter_context(paradyn.connect(str(path))), count, held)
        time.sleep(2)
        status = json.loads(run([FRONT_END, "status", "--json"], folder, env).stdout)
        pids = [status["daemons"][0]["pid"], status["pid"]]
        before = [cpu_seconds(pid) for pid in pids]
        time.sleep(WATCHED_SECONDS)
        spent = [cpu_seconds(pid) - then for pid, then in zip(pids, before, strict=True)]
        return [*(it / WATCHED_SECONDS for it in spent), *map(command, COMMANDS.values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these sizes")
    names = parser.parse_args().names
    rows = [["", "daemon, a second", "front end, a second", *COMMANDS]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(["cc", "-O1", "-pthread", "-o", "crowd", str(ROOT / "benches/growth/crowd.c")], folder)
        for size in (it for it in SIZES if it.name in names or not names):
            for count in (size.usual, 10 * size.usual):
                figures = measure(size, count, folder)
                rows.append([f"{count:,} {size.name}", *(f"{it * 1e3:.0f}" for it in figures)])
    print_table(f"A default run: milliseconds, for commands the median of {REPEATS}", rows)


if __name__ == "__main__":
    main()
