//! A real application, against its own account of itself.

use crate::job::{Job, OPEN_MPI, Said};
use crate::support::clock::{assert_timed, patiently};
use crate::support::{assert_has, repository};

/// The lines of thermodynamic output.
fn results(log: &str) -> Vec<&str> {
    let table = log.lines().skip_while(|line| !line.starts_with("Step"));
    table.take_while(|line| !line.starts_with("Loop time")).collect()
}

/// The mean seconds of a rank in one section of the timing table.
fn section(log: &str, name: &str) -> f64 {
    let line = log.lines().find(|line| line.starts_with(name) && line.contains('|')).expect(name);
    line.split('|').nth(2).unwrap().trim().parse().unwrap()
}

#[test]
fn lammps_gets_the_same_results_and_our_time_in_mpi_lies_in_its_comm_section() {
    patiently(|| {
        let job = Job::new(OPEN_MPI);
        let input = repository("examples/melt.lmp");
        let line = format!("2 lmp -log none -var steps 100 -in {}", input.display());
        let mut plain = job.with_settings(job.command("sh"));
        plain.args(["-c", &job.mpirun(&line)]);
        let (plain, measured) = (Said::by(plain).stdout, job.run(&line).stdout);
        assert!(results(&plain).len() > 1, "{plain}");
        assert_eq!(results(&measured), results(&plain));

        // Its exchanges of atoms, in which it also packs and unpacks them. One is before the loop.
        let calls = ["MPI_Send", "MPI_Wait", "MPI_Sendrecv", "MPI_Irecv"];
        let ours = calls.map(|call| job.saved(&format!("mpi_time /SyncObject/Message/{call}")));
        let (ours, theirs) = (ours.iter().sum::<f64>() / 2.0, section(&measured, "Comm"));
        let packing = 0.1 * section(&measured, "Pair");
        let (least, most) = (theirs - packing, 1.1 * theirs + 0.1);
        assert_timed(ours, least.midpoint(most), (most - least) / 2.0);
        assert_eq!(
            job.saved("msg_bytes_sent /SyncObject/Message/MPI_Send").round(),
            job.saved("msg_bytes_recv /SyncObject/Message/MPI_Irecv").round()
        );
        // The consultant holds these too, which must not hide them.
        assert_has(
            &job.text("report --from a"),
            &["\nmpi_time ", "\nmsgs ", "\nrss ", "\nio_bytes "],
        );
    });
}
