"""Other people's readers on our exports of the archive `a`. The argument names the check.

The expected totals come from SQLite's views of the archive, and from programs/awkward.c.
"""

import json
import math
import re
import sqlite3
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

DOCS = Path(__file__).resolve().parents[2] / "docs"
NAMES = ["=SUM(A1:A9)", "+1", "-2", "@home", "a,b", 'say "hi"', "two\nlines", "x;y 100%"]
NAMES += ["a/b\\c*", "größe"]
CALLS = {name: number + 1 for number, name in enumerate(NAMES)}
PHASE = '=1+1, "solve"'
KEY = ["metric", "focus", "split_by", "resource", "phase"]
Totals = dict[tuple[str, ...], float]


def examples(page: str, language: str) -> list[str]:
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert found, page
    return found


def saved() -> Totals:
    names = "metric, iif(focus = '', '/', focus), ifnull(split_by, 'none')"
    sql = f"""SELECT {names}, '/', phase, total FROM totals
              UNION ALL SELECT {names}, path, phase, total FROM row_totals"""
    rows = sqlite3.connect("a").execute(sql).fetchall()
    return {tuple(row[:-1]): row[-1] for row in rows if row[-1] is not None}


def assert_same(found: Totals, expected: Totals) -> None:
    assert found.keys() == expected.keys(), found.keys() ^ expected.keys()
    for key, total in expected.items():
        assert math.isclose(found[key], total, rel_tol=1e-9, abs_tol=1e-12), (
            key,
            found[key],
            total,
        )


def tables() -> None:
    import duckdb
    import pandas as pd

    frames = {
        "pandas csv": pd.read_csv("runs/a.csv"),
        "pandas parquet": pd.read_parquet("runs/a.parquet"),
        "duckdb csv": duckdb.sql("FROM 'runs/a.csv'").df(),
        "duckdb parquet": duckdb.sql("FROM 'runs/a.parquet'").df(),
    }
    for reader, frame in frames.items():
        for column in ["run", "name", "phase"] if "csv" in reader else []:
            assert not frame[column].str.match(r"[=+\-@]").any(), (reader, column)
            frame[column] = frame[column].str.removeprefix("'")
        missing = frame["state"] == "missing"
        assert frame[missing]["value"].isna().all(), reader
        assert frame["amount"].isna().equals(missing | (frame["style"] == "gauge")), reader
        known = frame[~missing].assign(weighted=frame["value"] * frame["measured"])
        sums = known.groupby([*KEY, "style"])[["amount", "weighted", "measured"]].sum()
        totals = sums["amount"].where(
            sums.index.get_level_values("style") == "counter", sums["weighted"] / sums["measured"]
        )
        assert_same({key[:-1]: total for key, total in totals.items()}, saved())
        regions = known.query("metric == 'region_calls' and split_by == 'Region' and depth == 2")
        calls = regions.query("phase == 'global'").groupby("name")["amount"].sum().round()
        assert calls.to_dict() == CALLS, (reader, calls)
        assert set(frame["phase"]) == {"global", "start", PHASE}, reader
    assert all(duckdb.sql(sql).fetchall() for sql in examples("exports.md", "sql"))
    runs = duckdb.sql("SELECT count(DISTINCT started) FROM 'runs/*.parquet'").fetchall()
    assert runs == [(2,)], runs


def whole() -> None:
    totals, exported = {}, json.loads(Path("a.json").read_text())
    for it in exported["histograms"]:
        for resource, part in [("/", it), *((row["resource"], row) for row in it.get("rows", []))]:
            key = (it["metric"], it["focus"] or "/", it["by"] or "none", resource, it["phase"])
            totals[key] = part["total"]
    assert_same({key: total for key, total in totals.items() if total is not None}, saved())
    assert [phase["name"] for phase in exported["phases"]] == ["global", "start", PHASE]
    assert [it["cause"] for it in exported["phases"][0]["findings"]] == ['=a, "b"']


def original() -> None:
    """Each histogram has the width that the archive has for its own phase."""
    sql = """SELECT phase, width / 1e9 FROM histograms JOIN instances ON instance = id
             WHERE metric = 'io_bytes'"""
    widths, found, foci = dict(sqlite3.connect("a").execute(sql)), {}, set()
    assert len(set(widths.values())) > 1, widths
    for line in Path("folder/index").read_text().splitlines():
        file, metric, focus, phase = line.split()
        title, own_focus, size, *values = Path("folder", file).read_text().splitlines()
        count, width = size.split()
        assert (title, own_focus, int(count)) == (f"histogram {metric}", focus, len(values))
        rates = [float(value) for value in values]
        foci.add(unquote(focus))
        if (metric, focus) == ("io_bytes", "/Code,/Machine,/SyncObject"):
            found[int(phase)] = float(width)
            assert phase != "-1" or max(it for it in rates if not math.isnan(it)) > 0
    assert found == widths, (found, widths)
    leaves = [unquote(line) for line in Path("folder/resources").read_text().splitlines()]
    for name in NAMES:
        path = "/Region/User/" + re.sub(r"([/\\*])", r"\\\1", name)
        assert path in leaves and f"/Code,/Machine,{path},/SyncObject" in foci, name


def trace() -> None:
    """Perfetto's own schema reads it, and the area under each counter is its total."""
    from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as schema

    parsed = schema.Trace.FromString(Path("a.pftrace").read_bytes())
    size = parsed.ByteSize()
    parsed.DiscardUnknownFields()
    assert parsed.ByteSize() == size
    tracks: dict[int, Any] = {}
    events = defaultdict(list)
    for packet in parsed.packet:
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in tracks and track.parent_uuid in {0, *tracks}
            tracks[track.uuid] = track
        else:
            track, event = tracks[packet.track_event.track_uuid], packet.track_event
            assert (event.type == event.TYPE_COUNTER) == track.HasField("counter")
            events[track.name].append((packet.timestamp / 1e9, event))
    assert [event.name for _, event in events["Phases"]] == ["start", "", PHASE, ""]
    (start, finding), (end, _) = events["Finding 1"]
    notes = {it.name: it.string_value or it.double_value for it in finding.debug_annotations}
    assert (finding.name, start, end) == ("Planted", 0.1, 0.3)
    assert (notes["cause"], notes["saving"]) == ('=a, "b"', 0.25) and "source" not in notes
    for metric in ["cpu", "io_bytes"]:
        steps = zip(events[metric], events[metric][1:], strict=False)
        area = sum((end - start) * it.double_counter_value for (start, it), (end, _) in steps)
        assert math.isclose(area, saved()[metric, "/", "none", "/", "global"], rel_tol=1e-6), area
    assert "region_calls by Region: /Region/User/two\nlines" in events


def archive() -> None:
    """The examples of docs/archive.md work, and its decoder agrees with `show`."""
    db = sqlite3.connect("a")
    for sql in examples("archive.md", "sql"):
        assert db.execute(sql).fetchall(), sql
    scope: dict[str, Any] = {}
    Path("run.paradyn").symlink_to("a")
    exec(examples("archive.md", "python")[0], scope)
    shown = json.loads(Path("shown.json").read_text())["buckets"]
    assert any(shown) and list(filter(None, scope["rates"])) == list(filter(None, shown))


globals()[sys.argv[1]]()
