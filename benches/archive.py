"""The size of a default run's archive, and the CPU time of the thread that writes it."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from fault_suite import SETTINGS
from harness import FRONT_END, ROOT, print_table, run

# A run of 1,000 s has full histograms and 100 times the samples. So has this one, in 40 s.
AS_IF_LONG = ["--tunable", "bucket_width=0.02,sample_rate=4975"]
CASES = {
    "1 rank": (1, 10, []),
    "2 ranks": (2, 10, []),
    "2 ranks, as if 1,000 s": (2, 40, AS_IF_LONG),
}


def writer_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir()
    (writer,) = (it for it in threads if (it / "comm").read_text() == "archive\n")
    return int((writer / "schedstat").read_text().split()[0]) / 1e9


def measure(front_end: str, ranks: int, seconds: int, options: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder, used = Path(name), 0.0
        melt = (ROOT / "examples/melt.lmp").read_text()
        (folder / "in").write_text(melt.replace("\nrun ", f"\ntimer timeout {seconds}\nrun "))
        command = [front_end, "run", "-o", "a", *options, "--", "mpirun", "-n", str(ranks)]
        command += [
            "lmp",
            "-in",
            "in",
            "-log",
            "none",
            "-screen",
            "none",
            "-var",
            "steps",
            "999999",
        ]
        env = {**SETTINGS, "OMP_NUM_THREADS": "1", "PARADYN_RUNTIME_DIR": str(folder / "sockets")}
        with subprocess.Popen(
            command, cwd=folder, env={**os.environ, **env}, stderr=subprocess.DEVNULL
        ) as running:
            time.sleep(seconds / 2)
            pid = json.loads(run([front_end, "status", "--json"], folder, env).stdout)["pid"]
            while running.poll() is None:
                with suppress(OSError, ValueError):
                    used = writer_seconds(pid)
                time.sleep(0.1)
        return [f"{(folder / 'a').stat().st_size / 1e6:.2f}", f"{used * 1e3:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--front-end", default=FRONT_END)
    options = parser.parse_args()
    rows = [[name, *measure(options.front_end, *CASES[name])] for name in options.cases]
    print_table("The archive of a LAMMPS melt", [["", "MB", "writer's CPU ms"], *rows])


if __name__ == "__main__":
    main()
