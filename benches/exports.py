"""Large archives: the time of `show`, and the cost of each export against its output."""

import argparse
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from harness import FRONT_END, interleave, print_table, run, spread
from large_archive import make

ROUNDS = 21
SIZES = [2500, 10_000]
FORMATS = ["csv", "parquet", "json", "paradyn", "pprof", "folded", "perfetto"]
SHOWN = ["cpu", "cpu /Code/app/solver::step_5000", "cpu --by Code", "cpu --by Machine"]


def time_show(folder: Path) -> None:
    def milliseconds(words: str) -> float:
        command = [FRONT_END, "show", *shlex.split(words), "--from", f"{SIZES[-1]}.paradyn"]
        return run(command, folder).seconds * 1e3

    times = interleave({words: partial(milliseconds, words) for words in SHOWN}, ROUNDS)
    rows = [["show --from", "ms"], *([f"`{words}`", spread(ms)] for words, ms in times.items())]
    print_table(f"{SIZES[-1]:,} histograms: median (quartiles) of {ROUNDS} runs", rows)


def export(folder: Path, name: str, size: int) -> list[float]:
    """Megabytes written, CPU seconds, and peak megabytes of memory. Files go into a pipe."""
    place = folder / f"{name}-{size}"
    command = ["/usr/bin/time", "-o", "used", "-f", "%U %S %M", FRONT_END, "export"]
    command += ["--from", f"{size}.paradyn", "--format", name]
    command += ["-o", str(place) if name == "paradyn" else "-"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as exporting:
        counted = subprocess.run(
            ["wc", "-c"], stdin=exporting.stdout, capture_output=True, check=True
        )
    if exporting.returncode != 0:
        raise SystemExit(f"{shlex.join(command)} failed")
    written = sum(it.stat().st_size for it in place.glob("*")) or int(counted.stdout)
    user, system, kilobytes = map(float, (folder / "used").read_text().split())
    return [written / 1e6, user + system, kilobytes / 1e3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS)
    formats = parser.parse_args().formats
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size in SIZES:
            make(folder / f"{size}.paradyn", histograms=size, functions=size)
        time_show(folder)
        rows = [["format", "MB written", "CPU seconds", "peak MB"]]
        for each in formats:
            figures = zip(*(export(folder, each, size) for size in SIZES), strict=True)
            rows.append([each, *(f"{a:.4g} to {b:.4g} (x{b / a:.1f})" for a, b in figures)])
    print_table(f"Exports of {SIZES[0]:,} and of {SIZES[1]:,} histograms of 1,000 buckets", rows)


if __name__ == "__main__":
    main()
