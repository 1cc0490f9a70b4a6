"""Writes a large archive of invented data, from the documented format alone."""

import argparse
import json
import random
import sqlite3
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from harness import FRONT_END

SECOND = 10**9
WIDTH = SECOND // 10
CAPACITY = 1000
ROW_CAPACITY = 100
ROWS_WITH_BUCKETS = 256
CODE, MACHINE, CALLS = 0, 1, 4
RANKS_A_HOST = 32
CALLEES = 8
EMPTIED = "instances histograms breakdown_rows tallies findings tests cost daemons"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def doubles(values: Sequence[float]) -> bytes:
    count = len(values)
    return varint(count) + varint(count << 2 | 1) + struct.pack(f"<{count}d", *values)


def steady(value: int, count: int) -> bytes:
    return varint(count) + varint(value << 2 | 2) + (varint((count - 1) << 2) if count > 1 else b"")


class Maker:
    """Fills the tables of an archive whose run lasted `buckets` tenths of a second."""

    def __init__(self, db: sqlite3.Connection, buckets: int) -> None:
        self.db, self.buckets, self.random = db, buckets, random.Random(0)
        self.elapsed = buckets * WIDTH
        self.row_width = WIDTH
        while self.row_width * ROW_CAPACITY < self.elapsed:
            self.row_width *= 2
        for table in EMPTIED.split():
            db.execute(f"DELETE FROM {table}")
        db.execute("DELETE FROM resources WHERE parent NOT NULL")
        db.execute("UPDATE run SET name = 'large', elapsed = ?", [self.elapsed])
        db.execute("UPDATE phases SET end = ?", [self.elapsed])
        # Drawing ten million numbers would take longer than all the rest.
        self.noise = [self.random.uniform(0.5, 1.5) for _ in range(2 * CAPACITY)]

    def insert(self, table: str, *values: object) -> int:
        marks = ", ".join("?" * len(values))
        return self.db.execute(f"INSERT INTO {table} VALUES ({marks})", values).lastrowid or 0

    def resource(self, parent: int, name: str) -> int:
        return self.insert("resources", None, parent, name, 0)

    def course(self, total: float, times: Sequence[int]) -> bytes:
        """Amounts that add up to `total`, in buckets that were measured for `times`."""
        start = self.random.randrange(CAPACITY)
        shape = [noise * time for noise, time in zip(self.noise[start:], times, strict=False)]
        scale = total / sum(shape)
        return doubles([each * scale for each in shape])

    def row_times(self) -> list[int]:
        starts = range(0, self.elapsed, self.row_width)
        return [min(self.row_width, self.elapsed - start) for start in starts]

    def pair(self, metric: str, focus: str, tree: str | None, total: float) -> int:
        enabled = json.dumps([{"start": 0, "end": self.elapsed}])
        state = (1, 0, 1, enabled, None, "{}", None, self.elapsed, "[]")
        key = self.insert("instances", None, metric, focus, tree, *state)
        buckets = self.course(total, [WIDTH] * self.buckets) + steady(WIDTH, self.buckets)
        rows = (self.row_width, ROW_CAPACITY, doubles(self.row_times())) if tree else [None] * 3
        whole = (total, self.elapsed, None, None, -1)
        self.insert("histograms", key, -1, *whole, 0, WIDTH, CAPACITY, buckets, *rows)
        self.insert("histograms", key, 0, *whole, *[None] * 7)
        return key

    def breakdown(self, metric: str, tree: str, own: dict[int, float]) -> int:
        """`own` has the amounts that resources have beyond those of their children."""
        parents = dict(self.db.execute("SELECT id, parent FROM resources"))
        totals: dict[int, float] = {}
        for resource, amount in own.items():
            while parents[resource] is not None:
                totals[resource] = totals.get(resource, 0) + amount
                resource = parents[resource]
        key = self.pair(metric, "", tree, sum(own.values()))
        for place, (resource, total) in enumerate(sorted(totals.items(), key=lambda it: -it[1])):
            course: Sequence[object] = (0, self.elapsed, None, None)
            if place < ROWS_WITH_BUCKETS and tree != "Calls":
                course = (0, 0, self.row_width, self.course(total, self.row_times()))
            self.insert("breakdown_rows", key, -1, resource, total, 0, None, None, *course)
        return key

    def code(self, functions: int, histograms: int, cpu: float) -> None:
        weights = [1 / (number + 1) for number in range(max(functions, histograms))]
        scale = cpu / sum(weights[:functions])
        binary, by_code, by_calls = self.resource(CODE, "app"), {}, {}
        calls: list[int] = []
        for number, weight in enumerate(weights):
            name = f"solver::step_{number}"
            function = self.resource(binary, name)
            if number < histograms:
                self.pair("cpu", f"/Code/app/{name}", None, weight * scale)
            if number < functions:
                caller = calls[(number - 1) // CALLEES] if calls else CALLS
                calls.append(self.resource(caller, f"{name} (app)"))
                by_code[function] = by_calls[calls[-1]] = weight * scale
        self.breakdown("cpu", "Code", by_code)
        self.breakdown("cpu", "Calls", by_calls)

    def machine(self, ranks: int, cpu: float) -> None:
        hosts = [self.resource(MACHINE, f"node{n}") for n in range(0, ranks, RANKS_A_HOST)]
        ids = [self.resource(hosts[n // RANKS_A_HOST], f"rank-{n}") for n in range(ranks)]
        weights = {rank: self.random.uniform(0.8, 1.2) for rank in ids}
        scale = cpu / sum(weights.values())
        self.breakdown("cpu", "Machine", {rank: it * scale for rank, it in weights.items()})
        key = self.breakdown("msg_bytes_sent", "Machine", dict.fromkeys(ids, 4e6))
        for number, rank in enumerate(ids):
            peers = [(number + step) % ranks for step in (-RANKS_A_HOST, -1, 1, RANKS_A_HOST)]
            sent = doubles(peers) + steady(10**6, len(peers))
            self.insert("tallies", key, -1, rank, b"", b"", b"", b"", sent)


def make(
    path: Path,
    histograms: int = 10_000,
    buckets: int = CAPACITY,
    functions: int = 10_000,
    ranks: int = 1000,
    front_end: str = FRONT_END,
) -> None:
    """Has `cpu` of the whole, on `histograms` functions, and by Code, Calls and Machine, and
    `msg_bytes_sent` by Machine with peers. Each rank has used 0.9 s of CPU a second."""
    with tempfile.TemporaryDirectory() as sockets:
        # A real run gives the tables and the metrics.
        command = [front_end, "run", "--no-consult", "--force", "-o", str(path), "--", "/bin/true"]
        subprocess.run(
            command, env={"PARADYN_RUNTIME_DIR": sockets}, check=True, capture_output=True
        )
    with closing(sqlite3.connect(path)) as db, db:
        maker, cpu = Maker(db, buckets), 0.9 * ranks * buckets * WIDTH / SECOND
        maker.pair("cpu", "", None, cpu)
        maker.code(functions, histograms, cpu)
        maker.machine(ranks, cpu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--histograms", type=int, default=10_000)
    parser.add_argument("--buckets", type=int, default=CAPACITY, help=f"1 to {CAPACITY}")
    parser.add_argument("--functions", type=int, default=10_000)
    parser.add_argument("--ranks", type=int, default=1000)
    parser.add_argument("--front-end", default=FRONT_END)
    make(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
