"""Scores the Performance Consultant on programs with planted faults, and on healthy ones."""

import argparse
import json
import math
import os
import re
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from fault_suite import BUILT, Fault, Program, RunFailed, execute, programs, scratch
from harness import FRONT_END, interleave, print_table

Finding = dict[str, Any]

WITHOUT_SAVING = {"CPUBound", "MemoryGrowth"}
SAVING_TOLERANCE = 0.10
HEAD = ["program", "s", "twin s", "saves", "predicted", "found after s", "top finding", "verdict"]


@dataclass
class Score:
    """One run under the tool. It is right if it has no `errors`."""

    top: str = "none"
    errors: list[str] = field(default_factory=list)
    predicted: float | None = None
    # Seconds from each fault's start to its finding; infinite if it was never located.
    delays: list[float] = field(default_factory=list)


def plain_seconds(program: Program, rounds: int, reuse: bool) -> dict[str, float]:
    """Each variant's median time without the tool. Checks that they give the same result."""
    cache = BUILT / f"{program.name}.json"
    if reuse and cache.exists():
        saved = json.loads(cache.read_text())
        if saved["digest"] == program.digest:
            return dict(saved["seconds"])
    results = []

    def measure(variant: str) -> float:
        with scratch() as folder:
            done = program.launch(variant, folder)
        results.append(program.printed(r"result\s+(\S+)", done))
        return done.seconds

    times = interleave({it: partial(measure, it) for it in program.variants}, rounds)
    if not all(math.isclose(it, results[0], rel_tol=1e-8) for it in results):
        raise RunFailed(f"{program.name} gave different results: {results}")
    seconds = {variant: statistics.median(each) for variant, each in times.items()}
    cache.write_text(json.dumps({"digest": program.digest, "seconds": seconds}))
    return seconds


def is_placed(finding: Finding, fault: Fault, source: Path) -> bool:
    """Whether the finding's source or focus names one of the marked lines."""
    places = f"{finding['source']} {finding['focus']}"
    lines = re.findall(rf"\b{re.escape(source.name)}:(\d+)", places)
    return not fault.lines or any(int(line) in fault.lines for line in lines)


def errors_in(finding: Finding, fault: Fault, source: Path) -> list[str]:
    """What is wrong with the place and the cause of a finding with the right hypothesis."""
    errors = [] if is_placed(finding, fault, source) else ["wrong place"]
    for word in fault.words:
        # A whole word or its plural: "Thread 1" is not "Thread 12", nor "react" "reaction".
        if not re.search(rf"(?<![a-z0-9])({word})s?(?![a-z0-9])", finding["cause"], re.IGNORECASE):
            errors.append(f"cause lacks {word.replace('|', ' or ')}")
    return errors


def judge(program: Program, findings: Sequence[Finding], start: float) -> Score:
    """A program with n faults must have them as its first n findings, in any order."""
    if all(fault.hypothesis != "CPUBound" for fault in program.faults):
        # Any program may be CPUBound, and findings without a saving come in no set order.
        findings = [it for it in findings if it["hypothesis"] != "CPUBound"]
    top = findings[: len(program.faults) or 1]
    score = Score(", ".join(f"{it['hypothesis']} {it['source'] or ''}".strip() for it in top))
    if not program.faults:
        score.errors = [f"false {it['hypothesis']}" for it in findings]
        return score

    savings = []
    for fault in program.faults:
        alike = [it for it in findings if it["hypothesis"] == fault.hypothesis]
        if alike and alike[0] in top:
            score.errors += errors_in(alike[0], fault, program.source)
        else:
            score.errors.append(f"{fault.hypothesis} {'is not on top' if alike else 'not found'}")
        located = [it["found_at"] for it in alike if is_placed(it, fault, program.source)]
        if any(at < start for at in located):
            score.errors.append("found before it began")
        score.delays.append(min((at - start for at in located if at >= start), default=math.inf))
        savings.append(alike[0]["saving"] if alike else None)
    if None not in savings:
        score.predicted = sum(it for it in savings if it is not None)
    return score


def consult(program: Program, front_end: str, show_report: bool) -> Score:
    """Runs the program under the tool. Its archive stays beside the binaries."""
    archive = BUILT / f"{program.name}.paradyn"
    archive.unlink(missing_ok=True)
    report = [front_end, "report", "--from", str(archive)]
    try:
        with scratch() as folder:
            done = program.launch("original", folder, [front_end, "run", "-o", str(archive), "--"])
            findings = json.loads(execute([*report, "--json"], folder).stdout)["findings"]
            if show_report:
                print(f"\n== {program.name}\n{execute(report, folder).stdout}", flush=True)
        return judge(program, findings, program.fault_start(done))
    except RunFailed as failure:
        print(failure, file=sys.stderr)
        return Score(errors=["the run failed"], delays=[math.inf] * len(program.faults))


@dataclass(frozen=True)
class Outcome:
    """A program's plain times, and one score."""

    program: Program
    seconds: dict[str, float]
    score: Score | None

    def saving(self) -> float:
        return 1 - self.seconds["repaired"] / self.seconds["original"]

    def needs_prediction(self) -> bool:
        return any(fault.hypothesis not in WITHOUT_SAVING for fault in self.program.faults)

    def is_predicted(self) -> bool:
        predicted = self.score.predicted if self.score else None
        return predicted is not None and abs(predicted - self.saving()) <= SAVING_TOLERANCE

    def row(self) -> list[str]:
        row = [self.program.name, f"{self.seconds['original']:.2f}", "", ""]
        if self.program.faults:
            row[2:] = [f"{self.seconds['repaired']:.2f}", f"{self.saving():.0%}"]
        if not (score := self.score):
            return row
        missed = ["saving is off"] if self.needs_prediction() and not self.is_predicted() else []
        return [
            *row,
            "" if score.predicted is None else f"{score.predicted:.0%}",
            ", ".join(f"{it:.1f}" if math.isfinite(it) else "never" for it in score.delays),
            score.top,
            "; ".join(score.errors + missed) or "right",
        ]


def totals(outcomes: Sequence[Outcome]) -> list[list[str]]:
    """The four figures and their goals. A fault that is never located counts as the slowest."""

    def count(passes: Sequence[bool]) -> str:
        return f"{sum(passes)} of {len(passes)} ({sum(passes) / len(passes):.0%})" if passes else ""

    faulty = [it.score for it in outcomes if it.score and it.program.faults]
    healthy = [it.score for it in outcomes if it.score and not it.program.faults]
    predictions = [it.is_predicted() for it in outcomes if it.needs_prediction()]
    delays = [delay for score in faulty for delay in score.delays]
    delay = f"{statistics.median(delays):.1f}" if delays else ""
    return [
        ["", "measured", "goal"],
        ["right hypothesis, place and cause", count([not it.errors for it in faulty]), "90%"],
        ["healthy, with nothing but CPUBound", count([not it.errors for it in healthy]), "all"],
        ["saving within 10 points of the twin's", count(predictions), "all"],
        ["median s from a fault's start to its located finding", delay, "under 3"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the programs whose names contain these")
    parser.add_argument("--rounds", type=int, default=1, help="runs of each under the tool")
    parser.add_argument("--plain-rounds", type=int, default=3, help="runs of each without it")
    parser.add_argument("--reports", action="store_true", help="print each report in full")
    parser.add_argument("--reuse", action="store_true", help="reuse earlier plain timings")
    parser.add_argument("--front-end", type=Path, default=FRONT_END, help="default: %(default)s")
    parser.add_argument("--only", choices=["build", "plain"], help="stop before the tool runs")
    options = parser.parse_args()
    if min(options.rounds, options.plain_rounds) < 1:
        parser.error("--rounds and --plain-rounds must be at least 1")
    if not options.only and not options.front_end.is_file():
        parser.error(f"{options.front_end} does not exist: run `make build`, or give --front-end")

    chosen = programs(options.names)
    for program in chosen:
        program.build()
    if options.only == "build":
        return
    # The programs are written for two cores: with more, four threads would not be too many.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    outcomes = []
    for program in chosen:
        seconds = plain_seconds(program, options.plain_rounds, options.reuse)
        if options.only:
            outcomes.append(Outcome(program, seconds, None))
            continue
        for _ in range(options.rounds):
            score = consult(program, str(options.front_end.resolve()), options.reports)
            outcomes.append(Outcome(program, seconds, score))

    rows = [it.row() for it in outcomes]
    print_table("Programs, timed without the tool", [HEAD[: len(rows[0])], *rows])
    if not options.only:
        print_table("The consultant's score", totals(outcomes))


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        raise SystemExit(str(failure)) from None
