//! Generates the Rust form of `proto/`, without `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto");
    let files = ["paradyn/v1/daemon.proto", "paradyn/v1/client.proto"];
    tonic_prost_build::configure().compile_fds(protox::compile(files, ["../../proto"])?)?;
    Ok(())
}
