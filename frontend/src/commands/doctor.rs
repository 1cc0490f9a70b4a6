//! `doctor`.

use anyhow::Result;
use paradyn_api::locate::Folder;
use paradyn_launch::Check;
use serde_json::json;

use crate::cli::Doctor;
use crate::view;

pub fn doctor(Doctor { format, configured }: Doctor) -> Result<()> {
    let settings = configured.load()?.settings;
    let mut checks = vec![socket_folder(), archive_folder()];
    match paradyn_launch::probe(&settings) {
        Ok(found) => checks.extend(found),
        Err(error) => {
            let fix = "install paradynd from the same release, beside paradyn-fe";
            checks.push(Check::failed("daemon", error.to_string(), fix));
        }
    }
    let ok = checks.iter().all(|check| check.ok || check.optional);
    format.print(json!({"ok": ok, "checks": checks}), || {
        let lines = checks.iter().flat_map(|Check { name, ok, detail, fix, optional }| {
            let lack = if *optional { "--" } else { "NO" };
            let verdict = format!("{:4}{name}: {detail}", if *ok { "ok" } else { lack });
            [Some(verdict), fix.as_ref().map(|fix| format!("    Fix: {fix}"))]
        });
        view::lines(lines.flatten())
    })
}

fn socket_folder() -> Check {
    let name = "private socket folder";
    match Folder::of_user() {
        Ok(_) => Check::passed(name, "only you can reach your front ends"),
        Err(error) => {
            Check::failed(name, error.to_string(), "no run can start until that is mended")
        }
    }
}

fn archive_folder() -> Check {
    let name = "archives";
    match tempfile::tempfile_in(".") {
        Ok(_) => Check::passed(name, "this folder can be written"),
        Err(error) => {
            let detail = format!("this folder cannot be written ({})", error.kind());
            Check::failed(name, detail, "run from another folder, or give -o FILE")
        }
    }
}
