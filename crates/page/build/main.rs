//! Embeds the page's modules in an import map, so that nothing has to bundle them.

mod npm;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use npm::Package;

const WEB: &str = "../../web";

fn main() -> Result<()> {
    let (web, out) =
        (Path::new(WEB), PathBuf::from(std::env::var_os("OUT_DIR").context("no OUT_DIR")?));
    for watched in ["src", "style", "package-lock.json"] {
        println!("cargo::rerun-if-changed={WEB}/{watched}");
    }
    let lock = serde_json::from_slice(&fs::read(web.join("package-lock.json"))?)?;
    let (preact, uplot) =
        (Package::get("preact", &lock, &out)?, Package::get("uplot", &lock, &out)?);

    let mut modules = BTreeMap::from([
        ("preact".to_owned(), preact.file("dist/preact.mjs")?),
        ("preact/hooks".to_owned(), preact.file("hooks/dist/hooks.mjs")?),
        ("uplot".to_owned(), uplot.file("dist/uPlot.iife.min.js")? + "\nexport default uPlot;"),
    ]);
    modules.extend(files(&web.join("src"), "page", ".js")?);
    let as_url = |(name, code): (String, String)| {
        // A browser's tools then call it by its name.
        let code = BASE64_STANDARD.encode(format!("{code}\n//# sourceURL={name}"));
        (name, format!("data:text/javascript;charset=utf-8;base64,{code}"))
    };
    let imports = BTreeMap::from_iter(modules.into_iter().map(as_url));
    fs::write(out.join("imports.json"), serde_json::json!({"imports": imports}).to_string())?;

    // By name, so a sheet may rely on `base` coming before it.
    let own = String::from_iter(files(&web.join("style"), "", ".css")?.into_values());
    fs::write(out.join("style.css"), uplot.file("dist/uPlot.min.css")? + &own)?;
    let (preact, uplot) = (preact.file("LICENSE")?, uplot.file("LICENSE")?);
    Ok(fs::write(out.join("licences.txt"), format!("Preact: {preact}\nuPlot: {uplot}"))?)
}

/// The text of each file below `folder` that has `ending`, by its path below `prefix`.
fn files(folder: &Path, prefix: &str, ending: &str) -> Result<BTreeMap<String, String>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            found.extend(files(&entry.path(), &name, ending)?);
        } else if name.ends_with(ending) && entry.file_type()?.is_file() {
            found.insert(name, fs::read_to_string(entry.path())?);
        }
    }
    Ok(found)
}
