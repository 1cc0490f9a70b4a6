"""Checks of the package against the only front end: package.py CHECK"""

import json
import math
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import paradyn


def command(*words: str) -> Any:
    return json.loads(subprocess.check_output([os.environ["PARADYN_FE"], *words, "--json"]))


def complaint(kind: type[paradyn.Error], attempt: Callable[[], object]) -> str:
    try:
        attempt()
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind}")


def children() -> str:
    return "".join(it.read_text() for it in Path("/proc/self/task").glob("*/children"))


def whole_run() -> None:
    assert "hub" in complaint(paradyn.Gone, lambda: paradyn.connect("hob"))
    with paradyn.connect() as live, live.subscribe("cpu") as updates:
        assert "`cpu`" in complaint(paradyn.Refused, lambda: live.read("cpuu"))
        assert "cpuu" in complaint(paradyn.Refused, lambda: live.subscribe("cpuu"))
        assert "never" in str(live.enable("CPU", "/Code/*/never").waiting)
        assert "cpu" in complaint(paradyn.Refused, live.subscribe)
        listed = live.subscribe(["cpu", paradyn.Pair("rss")])
        for _ in listed:
            listed.close()
        phase = live.start_phase("second")
        widths = set()
        for pair, followed in updates:
            assert pair == paradyn.Pair("cpu")
            widths.update(followed["width"])
            is_due = len(widths) > 1 and followed.attrs["total"] > 1 and not Path("done").exists()
            if is_due and live.findings():
                Path("done").touch()

    with paradyn.open("saved") as saved:
        own = float(Path("cpu").read_text())
        cpu = saved.read("cpu")
        pd.testing.assert_frame_equal(followed, cpu)
        assert math.isclose((cpu["value"] * cpu["measured"]).sum(), own, rel_tol=0.02)
        assert cpu.attrs["total"] == command("show", "cpu", "--from=saved")["total"]
        parts = [saved.total("cpu", phase=name) for name in ["start", "second"]]
        assert math.isclose(sum(parts), saved.total("cpu"))
        assert (saved.phases()[-1].name, saved.phases()[-1].start) == ("second", phase.start)

        never = saved.read("cpu", "/Code/*/never")
        assert never["value"].isna().all() and set(never["state"]) == {"missing"}
        assert math.isnan(never.attrs["total"]) and "never appeared" in str(never.attrs["notes"])
        assert "-e" in complaint(paradyn.NotCollected, lambda: saved.read("energy", "/Machine/x"))
        assert "archive" in complaint(paradyn.Refused, lambda: saved.enable("cpu"))

        assert "/Code/steps/spin_until" in saved.resources("/Code")
        assert saved.breakdown("cpu", by="Code", depth=1)["total"].sum() > own / 2
        everything = saved.frame()
        alone = everything.query("metric == 'cpu' and focus == '' and by == ''")
        assert list(alone["value"].dropna()) == list(cpu["value"].dropna())
        assert set(alone["unit"]) == {"s/s"} and saved.frame([]).empty
        assert "/Code/steps/spin_until" in set(everything["resource"])
        assert "rss" in set(saved.metrics().query("style == 'gauge'")["metric"])

        reported = command("report", "--from=saved")["findings"]
        found = [(it.hypothesis, it.focus, it.saving) for it in saved.findings()]
        assert found == [(it["hypothesis"], it["focus"], it["saving"]) for it in reported]
        assert children()
    assert "open()" in complaint(paradyn.Gone, lambda: paradyn.connect("saved"))
    assert "absent" in complaint(paradyn.Error, lambda: paradyn.open("absent"))
    assert not children()


def sources() -> None:
    contact = command("status")["connection"]["contact_file"]
    with paradyn.connect(contact) as far, paradyn.connect("hub") as near:
        with far.announce("rows", "counter") as one, near.announce("Rows", "counter") as other:
            one.push(3)
            far.start_phase("second")
            other.push(4)
            near.disable("rows")
            one.push(1000)
            assert near.enable("rows").waiting is None
            one.push(5)
        with far.announce("residual", "gauge", unit="K") as residual:
            for level in [8, 2, math.nan, 4]:
                residual.push(level)
        assert "another metric" in complaint(paradyn.Refused, lambda: far.announce("cpu", "gauge"))
        typo: Any = "level"
        assert "gauge" in complaint(paradyn.Refused, lambda: far.announce("depth", typo))
        archive = near.stop()
        # It answers for a moment longer.
        assert "gone" in complaint(paradyn.Gone, lambda: all(iter(near.phases, None)))
    with paradyn.open(archive) as saved:
        assert math.isclose(saved.total("rows"), 12)
        levels = saved.read("residual")
        assert (levels["min"].min(), levels["max"].max(), levels.attrs["unit"]) == (2, 8, "K")
        assert "consultant" in complaint(paradyn.NotCollected, saved.findings)


globals()[sys.argv[1]]()
