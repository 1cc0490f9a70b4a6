//! What a front end is to do, checked before anything is started or any file is touched.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use paradyn_api::locate::MAX_NAME;
use paradyn_model::{Catalog, Metric, Pair, Settings, Tunables};
use serde::{Deserialize, Serialize};

use crate::cli::Measuring;
use crate::config;
use crate::listen::Listen;

/// What is kept unless `--no-consult` is given, beside what the consultant enables.
const DEFAULT_PAIRS: &[&str] = &[
    "cpu",
    "cpu_system",
    "exec_time",
    "runqueue_wait",
    "rss",
    "page_faults",
    "context_switches",
    "active_processes",
    "active_threads",
    "io_wait",
    "io_ops",
    "io_bytes",
    "exec_time by Machine",
    "cpu by Machine",
    "cpu by Code",
    "io_wait by Code",
];

/// The settings of one front end. `run` hands them to its front end as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub name: Name,
    pub command: Vec<String>,
    pub output: Option<OsString>,
    pub force: bool,
    pub listen: Option<Listen>,
    pub prometheus: Option<Listen>,
    /// The port of the web page, if there is to be one; 0 for any.
    pub web: Option<u16>,
    /// How many tasks of a launch each run the command, if the run is theirs together.
    pub tasks: Option<u32>,
    pub settings: Settings,
    /// `None` under `--no-consult`.
    pub consultant: Option<paradyn_consultant::Settings>,
    pub exclusions: Vec<String>,
    /// The user's own, each after its inputs.
    derived: Vec<Metric>,
    asked: Vec<String>,
    tunables: Vec<String>,
}

/// What a front end is to be called.
#[derive(Debug, Serialize, Deserialize)]
pub enum Name {
    /// Exactly this.
    Chosen(String),
    /// This, with a number if it is taken.
    After(String),
}

impl Plan {
    /// The plan for measuring `program`, or the first mistake in `options`.
    pub fn new(options: Measuring, program: &Path, command: &[OsString]) -> Result<Self> {
        let file = options.configured.load()?;
        // The variable can also say no.
        let is_left_to_file = std::env::var_os("PARADYN_NO_CONSULT").is_none();
        let tuned =
            file.tunables.values().into_iter().map(|(name, value)| format!("{name}={value}"));
        let chosen = options.name.or(file.name).map(|name| Name::Chosen(name.trim().to_owned()));
        let enables_energy = file.settings.examon.is_none();
        let consultant = paradyn_consultant::Settings { enables_energy, ..file.consultant };
        let plan = Self {
            name: chosen.unwrap_or_else(|| Name::After(plain_name(program))),
            command: command.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            output: options.output.or(file.output).map(Into::into),
            force: options.force,
            listen: Listen::choose(options.listen.as_deref(), command)?,
            prometheus: Listen::for_prometheus(options.prometheus.as_deref())?,
            web: options.web_port.or(options.web.then_some(0)),
            tasks: None,
            settings: file.settings,
            exclusions: file.exclude.iter().map(ToString::to_string).collect(),
            derived: file.derived,
            asked: file.enable.iter().map(Pair::to_string).chain(options.enable).collect(),
            consultant: (!(options.no_consult || (is_left_to_file && file.no_consult)))
                .then_some(consultant),
            tunables: tuned.chain(options.tunable).collect(),
        };
        plan.asked()?;
        plan.tunables()?;
        Ok(plan)
    }

    /// The standard metrics and the user's own.
    pub fn catalog(&self) -> Catalog {
        config::catalog_with(&self.derived)
    }

    /// The pairs that `-e` and the file name.
    pub fn asked(&self) -> Result<Vec<Pair>> {
        let catalog = self.catalog();
        self.asked.iter().map(|text| config::checked(&catalog, text)).collect()
    }

    /// What daemons collect for those.
    pub fn pairs_asked_for(&self) -> Result<Vec<Pair>> {
        let catalog = self.catalog();
        Ok(self.asked()?.iter().flat_map(|pair| catalog.collected_for(pair)).collect())
    }

    /// Everything that is collected from the start.
    pub fn pairs(&self) -> Result<Vec<Pair>> {
        let defaults =
            DEFAULT_PAIRS.iter().filter(|_| self.consultant.is_some()).map(|text| text.parse());
        // Held here and not by the consultant, so that `disable energy` lets go of the broker.
        let has_broker = self.consultant.is_some() && self.settings.examon.is_some();
        let energy = has_broker.then(|| Pair::whole("energy"));
        let named = [defaults.collect::<Result<_, _>>()?, self.asked()?].concat();
        let catalog = self.catalog();
        Ok(named.iter().flat_map(|pair| catalog.with_free_breakdowns(pair)).chain(energy).collect())
    }

    pub fn tunables(&self) -> Result<Tunables> {
        let mut tunables = Tunables::default();
        for setting in &self.tunables {
            let malformed = || format!("`{setting}` is not NAME=NUMBER, such as sample_rate=499");
            let (name, value) = setting.split_once('=').with_context(malformed)?;
            tunables.set(name, value.trim().parse().ok().with_context(malformed)?)?;
        }
        Ok(tunables)
    }
}

/// The program's file name, made easy to type, with room left for a number.
pub fn plain_name(program: &Path) -> String {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let plain = |c: char| if c.is_alphanumeric() || "._+-".contains(c) { c } else { '_' };
    let name: String = name.trim_start_matches(['.', '-']).chars().map(plain).collect();
    match &name[..name.floor_char_boundary(MAX_NAME - 8)] {
        "" => "run".to_owned(),
        name => name.to_owned(),
    }
}
