//! Programs that the wrappers could break.

use crate::for_each_mpi;
use crate::job::{Job, MPICH, OPEN_MPI, Said};
use crate::support::assert_has;

#[test]
fn an_unknown_library_gets_its_calls_untouched_and_the_report_says_so() {
    let job = Job::new(OPEN_MPI);
    job.build("gcc", "strange.c", "-DLIBRARY -shared -fPIC -o libstrange.so");
    job.build("gcc", "strange.c", "-o app -L. -lstrange -Wl,-rpath,$ORIGIN");
    let said = Said::by(job.launcher("-- ./app"));
    assert_eq!(said.sum("strange"), 78.0);
    assert_has(&said.stderr, &["Not measured: ", "mpi_time", "an MPI library that we do not know"]);
    assert_ne!(job.shown("mpi_calls")["notes"], serde_json::json!([]));
    assert!(job.json("report --from a")["efficiency"]["parallel"].is_null());
}

for_each_mpi!(each_plugin_keeps_the_library_that_it_brought);
fn each_plugin_keeps_the_library_that_it_brought(mpi: &'static str) {
    let job = Job::new(mpi);
    job.build("gcc", "strange.c", "-DLIBRARY -shared -fPIC -o libstrange.so");
    job.build("gcc", "strange.c", "-shared -fPIC -o serial.so -L. -lstrange -Wl,-rpath,$ORIGIN");
    job.build(&format!("mpicc.{mpi}"), "shell.c", "-shared -fPIC -o parallel.so");
    job.build("gcc", "host.c", "-o app");
    let said = job.run("2 ./app ./serial.so ./parallel.so ./serial.so");
    assert_eq!(said.each("strange"), [78.0; 4]);
    assert_eq!(job.saved("mpi_calls /SyncObject/Message/MPI_Barrier").round(), 4.0);
}

for_each_mpi!(another_tool_still_sees_every_call_and_each_counts_once);
fn another_tool_still_sees_every_call_and_each_counts_once(mpi: &'static str) {
    let job = Job::new(mpi);
    let compiler = format!("mpicc.{mpi}");
    job.build(&compiler, "tool.c", "-shared -fPIC -o libtool.so");
    job.build(&compiler, "shell.c", "-o app -L. -ltool -Wl,-rpath,$ORIGIN");
    assert_eq!(job.run("2 ./app").each("barriers"), [2.0; 2]);
    assert_eq!(job.saved("mpi_calls /SyncObject/Message/MPI_Barrier").round(), 4.0);
}

for_each_mpi!(a_preload_that_the_launcher_sets_works_beside_the_agent);
fn a_preload_that_the_launcher_sets_works_beside_the_agent(mpi: &'static str) {
    let job = Job::of(mpi, "shell.c", "");
    job.build(&format!("mpicc.{mpi}"), "tool.c", "-shared -fPIC -o libtool.so");
    let option = if mpi == OPEN_MPI { "-x LD_PRELOAD=" } else { "-env LD_PRELOAD " };
    let said = job.run(&format!("2 {option}{} ./app", job.path("libtool.so").display()));
    assert_eq!(said.each("barriers"), [2.0; 2]);
    assert_eq!(job.saved("mpi_calls /SyncObject/Message/MPI_Barrier").round(), 4.0);
}

for_each_mpi!(an_exception_passes_through_a_call_and_later_ones_count);
fn an_exception_passes_through_a_call_and_later_ones_count(mpi: &'static str) {
    let job = Job::new(mpi);
    job.build(&format!("mpicxx.{mpi}"), "throws.cpp", "-o app");
    assert_eq!(job.run("1 ./app").sum("caught"), 3.0);
    assert_eq!(job.saved("mpi_calls /SyncObject/Message/MPI_Send").round(), 3.0);
    assert_eq!(job.saved("mpi_calls /SyncObject/Message/MPI_Barrier").round(), 3.0);
}

#[test]
fn a_library_that_is_linked_in_is_named_as_the_reason() {
    // A real one takes long to link. What gives it away is a name in its error messages.
    let job = Job::new(MPICH);
    let archive = format!("/usr/lib/{}-linux-gnu/libmpich.a", std::env::consts::ARCH);
    crate::support::succeed(job.command("grep").args(["-q", "MPII_Init_thread", &archive]));
    let program = r#"int main() { puts("MPII_Init_thread"); sleep(1); }"#;
    std::fs::write(job.path("app.c"), program).unwrap();
    crate::support::succeed(job.command("gcc").args(["-w", "-o", "app", "app.c"]));
    assert_has(&Said::by(job.launcher("-- ./app")).stderr, &["has MPI linked in statically"]);
}
