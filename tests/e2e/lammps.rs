//! A real application, against `perf`.

use crate::support::{Sandbox, assert_near, repository, succeed};

/// Both tools watch one run, so that they differ only by sampling.
#[test]
fn the_top_functions_of_lammps_agree_with_perf() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.fe("run -o a --tunable sample_rate=997 --");
    command.args("perf record --no-bpf-event -N -e cpu-clock:u -F 1009 -o perf.data --".split(' '));
    command.args("lmp -log none -screen none -var steps 200 -in".split(' '));
    succeed(command.arg(repository("examples/melt.lmp")));

    let mut perf = sandbox.command("perf");
    perf.args(
        "report -i perf.data --stdio -q --dsos liblammps.so.0 --fields sample,symbol".split(' '),
    );
    let listing = String::from_utf8(succeed(&mut perf).stdout).unwrap();
    let theirs = Vec::from_iter(listing.lines().filter_map(|line| {
        let (samples, name) = line.split_once("[.]")?;
        Some((name.split_whitespace().next()?, samples.trim().parse::<f64>().ok()?))
    }));
    let all_theirs: f64 = theirs.iter().map(|(_, samples)| samples).sum();
    let all_ours = sandbox.total("cpu /Code/liblammps.so.0 --from a");
    // Running alone, it starts a part of Open MPI's launcher, and is still the program.
    assert!(sandbox.total("cpu --from a") > 0.9 * all_ours);
    assert!(sandbox.json("report --from a")["ranks"].is_null());

    assert_eq!(theirs[0].0, "LAMMPS_NS::PairLJCut::compute", "{listing}");
    for (name, samples) in &theirs[..2] {
        let ours = sandbox.total(&format!("cpu /Code/liblammps.so.0/{name} --from a"));
        // Five standard errors of the difference between two shares.
        assert_near(ours / all_ours, samples / all_theirs, 5.0 * (0.5 / all_theirs).sqrt());
    }
}
