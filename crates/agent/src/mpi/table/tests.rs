//! The table against the headers of both libraries.

use std::collections::HashMap;
use std::process::Command;

use super::CALLS;
use crate::mpi::signature::{Parameter, Role, Sort};

/// The parameters of every function that a compiler's `mpi.h` declares.
fn prototypes(compiler: &str) -> HashMap<String, Vec<String>> {
    let arguments = ["-E", "-P", "-x", "c", "-include", "mpi.h", "/dev/null"];
    let output = Command::new(compiler).args(arguments).output().expect(compiler);
    let text = String::from_utf8(output.stdout).unwrap();
    let declaration = |text: &str| {
        let (name, rest) = text.split_once('(')?;
        let parameters = rest.split_once(')')?.0.split(',').map(|each| each.trim().to_owned());
        Some((name.trim().to_owned(), parameters.filter(|each| each != "void").collect()))
    };
    text.split("int MPI_").filter_map(declaration).collect()
}

#[test]
fn every_function_has_the_parameters_that_the_headers_declare() {
    use Parameter::*;
    let headers = ["mpicc.openmpi", "mpicc.mpich"].map(prototypes);
    for call in &CALLS {
        let name = str::from_utf8(call.name()).unwrap();
        let declared = Vec::from_iter(headers.iter().filter_map(|header| header.get(name)));
        assert!(!declared.is_empty(), "no header has MPI_{name}");
        let type_of = |sort| match sort {
            Sort::Comm => "MPI_Comm",
            Sort::Window => "MPI_Win",
            Sort::File => "MPI_File",
        };
        #[rustfmt::skip]
        let expected = [
            (Party, type_of(call.party), call.role == Role::Free), (New, type_of(call.new), true),
            (SendBuffer, "void", true), (SendCount, "count", false), (SendCounts, "counts", true),
            (SendType, "MPI_Datatype", false), (SendTypes, "MPI_Datatype", true),
            (ReceiveBuffer, "void", true), (ReceiveCount, "count", false),
            (ReceiveCounts, "counts", true), (ReceiveType, "MPI_Datatype", false),
            (ReceiveTypes, "MPI_Datatype", true), (Partitions, "int partitions", false),
            (Destination, "int ", false), (Source, "int ", false), (Root, "int root", false),
            (Operation, "MPI_Op", false), (Status, "MPI_Status", true), (Statuses, "MPI_Status", true),
            (Request, "MPI_Request", true), (Requests, "MPI_Request", true), (Length, "count", false),
            (Flag, "flag", true), (Index, "ind", true), (Indices, "indices", true),
            (Completed, "outcount", true), (Message, "MPI_Message", true),
        ];
        for parameters in declared {
            assert_eq!(parameters.len(), call.arity(), "MPI_{name}");
            for (parameter, text, is_pointer) in expected {
                let Some(found) = call.position(parameter).map(|at| &parameters[at]) else {
                    continue;
                };
                let is_right = found.contains(text) && found.contains(['*', '[']) == is_pointer;
                assert!(is_right, "MPI_{name}: `{found}` is no {parameter:?}");
            }
        }
    }
}
