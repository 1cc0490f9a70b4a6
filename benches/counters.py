"""What reading a PAPI event costs the daemon, and what counting by region costs the program."""

import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import FRONT_END, ROOT, interleave, print_table, run, spread

ROUNDS = 5
EVENT = "papi:perf::PAGE-FAULTS"
PAIRS = [EVENT, f"{EVENT} by Machine"]
THREADS = [1, 256]
RUN = [FRONT_END, "run", "--no-consult", "--force", "-o", "run.paradyn"]


def reading_microseconds(folder: Path, env: dict[str, str], pair: str, threads: int) -> float:
    """The mean time of the daemon's readings in one second, once all threads have started."""

    def counts() -> tuple[int, int]:
        status = json.loads(run([FRONT_END, "status", "--json"], folder, env).stdout)
        (source,) = (it for it in status["daemons"][0]["sources"] if it["name"] == "PAPI")
        return source["counts"]["daemon_readings"], source["counts"]["daemon_nanoseconds"]

    command = [*RUN, "-e", pair, "--", "./threads", "idle", str(threads)]
    pipe = subprocess.PIPE
    # Leaving the block closes the program's stdin, which ends it.
    with subprocess.Popen(
        command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as job:
        if job.stdout is None or not job.stdout.readline():
            raise SystemExit(f"{' '.join(command)} failed")
        time.sleep(0.3)
        readings, nanoseconds = counts()
        time.sleep(1)
        later_readings, later_nanoseconds = counts()
    return (later_nanoseconds - nanoseconds) / (later_readings - readings) / 1e3


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = {"PARADYN_RUNTIME_DIR": str(folder / "sockets")}
        source = str(ROOT / "benches/counters/threads.c")
        run(["cc", "-O2", "-fopenmp", "-pthread", "-o", "threads", source], folder)
        cases = {
            f"{pair} {threads}": partial(reading_microseconds, folder, env, pair, threads)
            for pair in PAIRS
            for threads in THREADS
        }
        readings = interleave(cases, ROUNDS)

        def region_nanoseconds(prefix: list[str]) -> float:
            return float(run([*prefix, "./threads", "regions", "2"], folder, env).stdout)

        prefixes: dict[str, list[str]] = {"none, without the tool": []} | {
            f"`{pair}`": [*RUN, "-e", pair, "--"] for pair in [*PAIRS, f"{EVENT} by Region"]
        }
        regions = interleave(
            {pair: partial(region_nanoseconds, prefix) for pair, prefix in prefixes.items()}, ROUNDS
        )
    rows = [[f"`{pair}`", *(spread(readings[f"{pair} {n}"]) for n in THREADS)] for pair in PAIRS]
    print_table(
        f"One reading by the daemon, in µs: median (quartiles) of {ROUNDS} interleaved runs",
        [["pair", "1 thread", "256 threads"], *rows],
    )
    print_table(
        "An empty parallel region on 2 threads, in ns",
        [["pair", "ns"], *([pair, spread(times, 0)] for pair, times in regions.items())],
    )


if __name__ == "__main__":
    main()
