//! A real application on libgomp: Debian's GROMACS, stripped, on a small box of water.

use std::fs;

use crate::support::{Sandbox, assert_has, succeed};

const TOPOLOGY: &str = "#include \"oplsaa.ff/forcefield.itp\"\n#include \"oplsaa.ff/spce.itp\"\n\
                        [ system ]\nwater\n[ molecules ]\n";
const STEPS: f64 = 200.0;
const SETTINGS: &str = "dt = 0.002\ncoulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\ngen-vel = yes\n\
                        gen-seed = 1\nnstxout = 50\nnstvout = 50\nnstfout = 50\nnstenergy = 100\n";
const MDRUN: &str = "mdrun -s md.tpr -ntmpi 1 -ntomp 2 -pin off -reprod -deffnm";

#[test]
fn gromacs_computes_the_same_bits_and_its_regions_have_names() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("topol.top"), TOPOLOGY).unwrap();
    fs::write(sandbox.path("md.mdp"), format!("{SETTINGS}nsteps = {STEPS}\n")).unwrap();
    let passive = ("OMP_WAIT_POLICY", "passive");
    let gmx = |line: &str| succeed(sandbox.command("gmx").args(line.split(' ')).envs([passive]));
    gmx("solvate -cs spc216.gro -box 2.2 -o water.gro -p topol.top");
    gmx("grompp -f md.mdp -c water.gro -o md.tpr");
    gmx(&format!("{MDRUN} alone"));
    succeed(sandbox.fe(&format!("run -o a -- gmx {MDRUN} measured")).envs([passive]));

    for ending in ["trr", "edr", "gro"] {
        let read = |name| fs::read(sandbox.path(&format!("{name}.{ending}"))).unwrap();
        assert!(read("alone") == read("measured"), "the .{ending} files differ");
    }

    let table = sandbox.text("show region_time --by Region --from a");
    assert_has(&table, &["/Region/OpenMP/", "gmx_pme_do@libgromacs"]);
    assert!(!table.contains("[unknown]") && !table.contains("libgomp"), "{table}");
    let elapsed = sandbox.json("report --from a")["elapsed"].as_f64().unwrap();
    assert!((0.0..elapsed).contains(&sandbox.total("region_time --from a")));
    // Each step runs many regions.
    assert!(sandbox.total("region_calls --from a") > 5.0 * STEPS);
    assert!(sandbox.total("sync_wait /SyncObject/Barrier --from a") > 0.0);
}
