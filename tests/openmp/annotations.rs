//! User regions and phases, from the C header and the Fortran module.

use serde_json::Value;

use crate::for_each_compiler;
use crate::program::{Program, assert_count, assert_within};
use crate::support::{repository, succeed};

fn annotated(compiler: &str, ending: &str) -> Program {
    let include = repository("include").display().to_string();
    let flag =
        if ending == "c" { format!("-I{include}") } else { format!("{include}/paradyn.f90") };
    Program::build_with(compiler, &format!("annotated.{ending}"), &["-g", "-fopenmp", &flag])
}

fn phases(app: &Program) -> Vec<Value> {
    app.json("phase list --from a").as_array().unwrap().clone()
}

for_each_compiler!(user_regions_nest_and_phases_start_where_the_program_says);

fn user_regions_nest_and_phases_start_where_the_program_says(compiler: &str, ending: &str) {
    let mut app = annotated(compiler, ending);
    assert!(succeed(&mut app.command(app.path("app"))).stderr.is_empty());
    app.run("-- ./app");

    assert_within(5.0, app.saved("region_time '/Region/User/time step'"), app.own("step"));
    assert_within(5.0, app.saved("region_time /Region/User/halo"), app.own("halo"));
    assert_within(5.0, app.saved("region_time /Region/OpenMP"), app.own("halo"));
    for all in ["", "/Region/User", "--phase solve"] {
        assert_within(5.0, app.saved(&format!("region_time {all}")), app.own("step"));
    }
    for region in ["/Region/User/halo", "/Region/User", "/Region/OpenMP"] {
        assert_within(0.001, app.saved(&format!("sync_wait {region}")), app.saved("sync_wait"));
    }
    assert_count(app.saved("region_calls"), 7.0);

    let setup = phases(&app).into_iter().find(|phase| phase["name"] == "setup").unwrap();
    let [start, end] = ["start", "end"].map(|name| setup[name].as_f64().unwrap());
    assert_within(10.0, end - start, app.own("setup"));
}

#[test]
fn many_processes_start_one_phase_even_with_nothing_enabled() {
    let mut app = annotated("gcc", "c");
    app.run("--no-consult -- sh -c './app & ./app & ./app; wait'");
    let names = Vec::from_iter(phases(&app).into_iter().map(|phase| phase["name"].clone()));
    assert_eq!(names, ["global", "start", "setup", "solve"]);
}
