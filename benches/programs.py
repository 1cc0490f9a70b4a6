"""How much slower real programs run on two busy cores under each profiler, from command to exit."""

import argparse
import os
import shlex
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fault_suite import SETTINGS
from harness import FRONT_END, ROOT, interleave, print_table, run, spread
from openmp import BUILT, RUNTIMES, Tool, eztrace

BASELINE = "no profiler"
PERF = ["perf", "record", "--no-bpf-event", "-o", "out/perf"]
WATER = '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n'
DYNAMICS = "dt = 0.002\ncoulombtype = PME\ngen-vel = yes\ngen-seed = 1\nnsteps = 1500\n"
# Freshly solvated water has atoms so near each other that it would blow up.
RELAXING = "integrator = steep\ncoulombtype = PME\nnsteps = 100\n"


@dataclass(frozen=True)
class Program:
    """A command that keeps two cores busy."""

    name: str
    command: str
    has_regions: bool = True


def gromacs(folder: Path) -> Program:
    (folder / "topol.top").write_text(f"{WATER}[ molecules ]\n")
    (folder / "md.mdp").write_text(DYNAMICS)
    run(shlex.split("gmx solvate -cs spc216.gro -box 3 -o water.gro -p topol.top"), folder)
    (folder / "calm.mdp").write_text(RELAXING)
    run(shlex.split("gmx grompp -f calm.mdp -c water.gro -o calm.tpr"), folder)
    run(shlex.split("gmx mdrun -ntmpi 1 -deffnm calm"), folder)
    run(shlex.split("gmx grompp -f md.mdp -c calm.gro -o md.tpr"), folder)
    prepared = shlex.quote(str(folder / "md.tpr"))
    return Program("GROMACS, 2 threads", f"gmx mdrun -s {prepared} -ntmpi 1 -ntomp 2 -noconfout")


def lammps() -> Program:
    melt = shlex.quote(str(ROOT / "examples/melt.lmp"))
    command = f"mpirun.openmpi -n 2 lmp -in {melt} -log none -screen none -var steps 800"
    return Program("LAMMPS, 2 ranks", command, has_regions=False)


def profilers(program: Program) -> Mapping[str, Tool]:
    tools = {
        BASELINE: Tool(),
        "paradyn-fe run": Tool([FRONT_END, "run", "-o", "out/run", "--"]),
        "perf record -g": Tool([*PERF, "-g", "--"]),
        "perf with DWARF stacks, at our 199 Hz": Tool([*PERF, "--call-graph=dwarf", "-F199", "--"]),
    }
    if program.has_regions:
        tracer = eztrace(RUNTIMES[0])
        tools["EZTrace"] = Tool([*tracer.prefix, "-o", "out"], tracer.env)
    return tools


def compare(program: Program, rounds: int) -> None:
    tools = profilers(program)

    def measure(tool: Tool) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as name:
            (out := Path(name, "out")).mkdir()
            command = [*tool.prefix, *shlex.split(program.command)]
            seconds = run(command, Path(name), {**SETTINGS, **tool.env}).seconds
            return seconds, sum(it.stat().st_size for it in out.rglob("*") if it.is_file()) / 1e6

    runs = interleave({name: partial(measure, tool) for name, tool in tools.items()}, rounds)
    rows = [["", "seconds", "% slower", "MB written"]]
    for name, each in runs.items():
        seconds, megabytes = zip(*each, strict=True)
        alone = (it for it, _ in runs[BASELINE])
        slower = [(own / base - 1) * 100 for own, base in zip(seconds, alone, strict=True)]
        rows.append([name, spread(seconds, 2), spread(slower), f"{max(megabytes):.1f}"])
    print_table(f"{program.name}: median (quartiles) of {rounds} interleaved runs", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the programs whose names begin with these")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--lulesh", type=Path, help="a LULESH built with GCC's OpenMP")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    BUILT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        programs = [lammps(), gromacs(Path(name))]
        if options.lulesh:
            binary = shlex.quote(str(options.lulesh.resolve()))
            programs.append(Program("LULESH, 2 threads", f"{binary} -s 30 -i 400 -q"))
        wanted = tuple(it.upper() for it in options.names or [""])
        for program in (it for it in programs if it.name.startswith(wanted)):
            compare(program, options.rounds)


if __name__ == "__main__":
    main()
