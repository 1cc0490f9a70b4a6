//! What regions are called.

use crate::program::{CLANG, Program, assert_count};
use crate::support::succeed;

const RUN: &str = "--no-consult -e region_calls -- ./app";
const ROWS: &str = "region_calls --by Region";

#[test]
fn a_region_is_named_for_its_function_and_the_line_of_its_directive() {
    for compiler in ["g++", "clang++-19"] {
        for level in ["-O0", "-O2"] {
            let mut app = Program::build_with(compiler, "names.cpp", &["-g", "-fopenmp", level]);
            app.run(RUN);
            let expected = [
                format!("ocean::Grid::relax@{}", app.line("method")),
                format!("ocean::halo@{}", app.line("inlined")),
                format!("ocean::scale<double>@{}", app.line("template")),
            ];
            assert_eq!(app.row_names(ROWS), expected, "{compiler} {level}");
            assert_count(app.saved(&format!("region_calls {}", app.region("inlined"))), 2.0);
        }
    }
}

#[test]
fn a_stripped_region_is_named_for_the_address_of_its_code_in_every_process() {
    for (compiler, symbol) in [("gcc", "main._omp_fn.0"), (CLANG, "main.omp_outlined")] {
        let mut app = Program::build_with(compiler, "brief.c", &["-fopenmp"]);
        let symbols = String::from_utf8(succeed(app.command("nm").arg("app")).stdout).unwrap();
        let line = symbols.lines().find(|line| line.ends_with(symbol)).unwrap();
        let address = line.split(' ').next().unwrap().trim_start_matches('0');

        app.run(RUN);
        assert_eq!(app.row_names(ROWS), [format!("main@app+0x{address}")]);
        succeed(app.command("strip").arg("app"));
        app.run("--no-consult -e region_calls -- sh -c './app; ./app'");
        assert_eq!(app.row_names(ROWS), [format!("app+0x{address}")]);
    }
}
