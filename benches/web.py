"""How soon the page shows a job of 1,000 ranks and 10,000 functions, and how soon it answers."""

import json
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import large_archive
from harness import FRONT_END, ROOT, interleave, print_table, run, spread
from large_archive import RANKS_A_HOST

RANKS, FUNCTIONS, ROUNDS = 1000, 10_000, 3
FIRST_PAINT = "first paint, with the findings"
GOAL_MS = 1000

Times = dict[str, dict[str, float]]


def make(archive: Path) -> None:
    """Invented data, with a daemon for each host and one finding."""
    large_archive.make(archive, histograms=0, functions=FUNCTIONS, ranks=RANKS)
    with closing(sqlite3.connect(archive)) as db, db:
        (end,) = db.execute("SELECT elapsed FROM run").fetchone()
        for first in range(0, RANKS, RANKS_A_HOST):
            measured = list(range(first, min(first + RANKS_A_HOST, RANKS)))
            ranks = json.dumps({"measured": measured, "launched": RANKS})
            daemon = "INSERT INTO daemons VALUES (?, 1, 'left', 0, ?, 1000, 0, '[]', ?)"
            db.execute(daemon, [f"node{first}", end, ranks])
        db.execute("INSERT INTO cost VALUES (0.05, NULL, 0, '[]')")
        db.execute(
            "INSERT INTO findings VALUES (0, -1, 'CPUBound', '/Code/app/solver::step_0', NULL, "
            "'One function takes 10% of the time.', '', '', 0.1, NULL, 0, ?, 0, ?)",
            [end, json.dumps([["cpu by Code", 900, end]])],
        )


def browse(link: str, folder: Path) -> Times:
    script = str(ROOT / "web" / "test" / "timing.js")
    times: Times = json.loads(run(["node", script], folder, {"PAGE": link}).stdout)
    return times


def served(archive: Path) -> Times:
    """A new server and a new browser, so that nothing is cached."""
    command = [FRONT_END, "web", "--json", "--from", str(archive)]
    env = {**os.environ, "PARADYN_RUNTIME_DIR": str(archive.parent / "sockets")}
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as server:
        try:
            assert server.stdout is not None
            link = Path(json.loads(server.stdout.readline())["link_file"]).read_text().strip()
            ready = {"shown": 1000 * (time.perf_counter() - began), "blocked": 0}
            return {"the command prints its link": ready, **browse(link, archive.parent)}
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive, page = folder / "large.paradyn", folder / "large.html"
        make(archive)
        export = [FRONT_END, "export", "--format", "html", "--from", str(archive), "-o", str(page)]
        seconds, size = run(export, folder).seconds, page.stat().st_size / 1e6
        cases = {"served": lambda: served(archive), "file": lambda: browse(page.as_uri(), folder)}
        times = interleave(cases, ROUNDS)

    rows = [["step", "served, ms", "exported, ms", "longest task, ms"]]
    for step in times["served"][0]:
        each = [[it[step] for it in times[case] if step in it] for case in cases]
        shown = [spread([it["shown"] for it in all_], 0) if all_ else "" for all_ in each]
        blocked = max(it["blocked"] for all_ in each for it in all_)
        rows.append([step, *shown, f"{blocked:.0f}" if blocked else "under 50"])
    print_table(f"The page on {RANKS:,} ranks and {FUNCTIONS:,} functions", rows)
    print(f"\nThe export took {seconds:.1f} s and has {size:.1f} MB.")
    first = statistics.median(it[FIRST_PAINT]["shown"] for it in times["served"])
    print(f"First paint within {GOAL_MS} ms: {'met' if first < GOAL_MS else 'missed'}.")


if __name__ == "__main__":
    main()
