//! `paradyn.toml`. Flags come first, then `PARADYN_*` variables, then this file.
//!
//! A new table is a field of [`Written`], checked into a field of [`Config`].

mod consultant;
mod derived;
mod examon;
mod text;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use paradyn_model::{Catalog, Metric, Pair, Path, Settings, Tunables};
use serde::Deserialize;
use toml::Spanned;

pub use self::derived::catalog_with;
use self::examon::ExamonOptions;
use self::text::Text;

/// The options that say where the file is, or that stand in for parts of it.
#[derive(Debug, Args)]
pub struct Configured {
    /// Derived metrics, pairs, exclusions, tunables and settings [default: ./paradyn.toml]
    #[arg(long, value_name = "FILE", env = "PARADYN_CONFIG")]
    config: Option<PathBuf>,
    #[command(flatten)]
    examon: ExamonOptions,
}

/// The file, as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    name: Option<String>,
    output: Option<PathBuf>,
    no_consult: bool,
    enable: Vec<Spanned<String>>,
    exclude: Vec<Spanned<String>>,
    metrics: BTreeMap<Spanned<String>, toml::Value>,
    tunables: BTreeMap<Spanned<String>, f64>,
    consultant: consultant::Written,
    examon: Option<Spanned<ExamonOptions>>,
}

/// What the file says, checked. The settings have the flags and variables in them already.
#[derive(Debug)]
pub struct Config {
    pub name: Option<String>,
    pub output: Option<PathBuf>,
    pub no_consult: bool,
    pub enable: Vec<Pair>,
    pub exclude: Vec<Path>,
    /// The user's own metrics, each after its inputs.
    pub derived: Vec<Metric>,
    pub tunables: Tunables,
    pub consultant: paradyn_consultant::Settings,
    pub settings: Settings,
}

impl Configured {
    /// Whether a flag or a variable names a broker.
    pub fn names_broker(&self) -> bool {
        self.examon.names_broker()
    }

    /// Reads and checks the file, if there is one.
    pub fn load(&self) -> Result<Config> {
        let text = Text::read(self.config.as_deref())?;
        let written: Written = text.parse()?;
        let derived = derived::define(&written.metrics, &text)?;
        let catalog = catalog_with(&derived);
        let pair = |pair: &Spanned<String>| text.at(pair, checked(&catalog, pair.as_ref()));
        let path = |path: &Spanned<String>| text.at(path, excluded(path.as_ref()));
        let mut tunables = Tunables::default();
        for (name, &value) in &written.tunables {
            text.at(name, tunables.set(name.as_ref(), value))?;
        }
        let exclude: Vec<_> = written.exclude.iter().map(path).collect::<Result<_>>()?;
        Ok(Config {
            name: written.name,
            output: written.output,
            no_consult: written.no_consult,
            enable: written.enable.iter().map(pair).collect::<Result<_>>()?,
            consultant: written.consultant.settings(&exclude, &catalog, &text)?,
            exclude,
            derived,
            tunables,
            settings: Settings { examon: self.examon.settings(written.examon, &text)? },
        })
    }
}

/// The pair that `text` names, if it makes sense.
pub fn checked(catalog: &Catalog, text: &str) -> Result<Pair> {
    Ok(catalog.check(&text.parse()?)?.1)
}

fn excluded(text: &str) -> Result<Path> {
    let path: Path = text.parse()?;
    anyhow::ensure!(path.depth() > 0, "a whole tree cannot be excluded: name what is below {path}");
    Ok(path)
}
