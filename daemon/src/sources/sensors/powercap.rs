//! Energy from the kernel's powercap files, where no broker is set.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use paradyn_examon::{Meter, Piece, Raw, Register, Sample, Shape};
use paradyn_launch::Check;
use paradyn_model::batch::CollectionId;
use paradyn_model::family::examon::Combine;
use paradyn_model::{Nanos, Pair, Settings};

use super::account::Account;
use super::regions::RegionClock;
use super::{ENERGY, NO_DRAM, SET_A_BROKER};
use crate::context::Context;
use crate::source::{Refused, Source, Turn, Value};

const NAME: &str = "powercap";
const USUAL_FOLDER: &str = "/sys/class/powercap";
/// In the daemon's environment, for a container that has the folder elsewhere.
const FOLDER_VARIABLE: &str = "PARADYN_POWERCAP";

pub struct Powercap {
    accounts: BTreeMap<CollectionId, (Meter, Account)>,
    /// By the name of the zone's folder, while there is a collection.
    zones: BTreeMap<String, Zone>,
    /// The look that their values belong to.
    read_at: Nanos,
    regions: RegionClock,
}

/// A package's or its memory's counter of microjoules.
struct Zone {
    file: PathBuf,
    register: Register,
    is_dram: bool,
    value: Option<Raw>,
}

/// The cause, and the fix.
type Lack = (String, String);

/// The zones that add up to the node. The others are parts of these, or the same ones again.
fn find_zones() -> Result<BTreeMap<String, Zone>, Lack> {
    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).unwrap_or(USUAL_FOLDER.into()));
    let mut zones = BTreeMap::new();
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let (id, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        let name = fs::read_to_string(path.join("name")).unwrap_or_default();
        let is_dram = name.trim() == "dram";
        if id.starts_with("intel-rapl:") && (is_dram || name.starts_with("package-")) {
            let (file, most) = (path.join("energy_uj"), path.join("max_energy_range_uj"));
            number(&file)?;
            let register = Register::energy(number(&most)?.get() as u64 + 1, 1e-6);
            zones.insert(id, Zone { file, register, is_dram, value: None });
        }
    }
    if zones.values().all(|zone| zone.is_dram) {
        let cause = format!("this machine has no energy counters in {}", folder.display());
        return Err((cause, format!("load the kernel module intel_rapl_msr, or {SET_A_BROKER}")));
    }
    Ok(zones)
}

fn number(file: &Path) -> Result<Raw, Lack> {
    let parse = |text: String| Raw::parse(&text).ok_or(io::ErrorKind::InvalidData.into());
    fs::read_to_string(file).and_then(parse).map_err(|error| {
        let cause = format!("{} cannot be read ({})", file.display(), error.kind());
        (cause, format!("have an administrator make it readable, or {SET_A_BROKER}"))
    })
}

impl Default for Powercap {
    fn default() -> Self {
        let (accounts, zones, read_at) = Default::default();
        Self { accounts, zones, read_at, regions: RegionClock::new(NAME) }
    }
}

impl Powercap {
    /// Gives a meter the counters as of the last look, which all meters share.
    fn measure(&mut self, id: CollectionId, cx: &Context) -> Vec<Piece> {
        let (time, zones) = (cx.looked(), &mut self.zones);
        if std::mem::replace(&mut self.read_at, time) != time {
            zones.values_mut().for_each(|zone| zone.value = number(&zone.file).ok());
        }
        let (meter, _) = self.accounts.get_mut(&id).expect("only started collections are read");
        for (name, value) in zones.iter().filter_map(|(name, zone)| Some((name, zone.value?))) {
            meter.add(name, Sample { time, arrived: time, value });
        }
        let pieces = meter.take(time, true, |name| Some(Shape::Counter(zones[name].register)));
        // It is read when we choose, so a longer step is no gap.
        pieces.into_iter().map(|piece| Piece { is_bridged: false, ..piece }).collect()
    }
}

impl Source for Powercap {
    fn name(&self) -> &'static str {
        NAME
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![ENERGY]
    }

    fn stands_aside(&self, settings: &Settings) -> bool {
        settings.examon.is_some()
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        if self.accounts.is_empty() {
            self.zones = find_zones().map_err(|(cause, fix)| Refused(format!("{cause}: {fix}")))?;
            self.read_at = Nanos::ZERO;
        }
        let account = Account::new(pair, None, self.regions.shares(pair, cx)?);
        self.accounts.insert(id, (Meter::new(Combine::Sum, true, true, cx.looked()), account));
        self.measure(id, cx);
        Ok(())
    }

    fn lateness(&self, _: CollectionId) -> Option<Nanos> {
        Some(Nanos::ZERO)
    }

    fn read_dated(
        &mut self,
        id: CollectionId,
        turn: Turn,
        cx: &mut Context,
    ) -> Result<Vec<(Nanos, Value)>, Refused> {
        let pieces = self.measure(id, cx);
        let (_, account) = self.accounts.get_mut(&id).expect("only started collections are read");
        account.follow(&mut self.regions, turn, cx);
        let needs_note = !account.has_measured && self.zones.values().all(|zone| !zone.is_dram);
        let mut values = account.enter(&pieces, turn, cx);
        if let Some((_, last)) = values.last_mut().filter(|_| needs_note && account.has_measured) {
            last.note = Some(NO_DRAM.to_owned());
        }
        Ok(values)
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        if let Some((_, account)) = self.accounts.remove(&id) {
            account.close(&mut self.regions, cx);
        }
        if self.accounts.is_empty() {
            self.zones.clear();
        }
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.regions.catch_up(cx);
    }

    fn probe(&self, settings: &Settings) -> Vec<Check> {
        let name = "energy without Examon";
        let check = || match find_zones() {
            Ok(zones) => {
                Check::passed(name, format!("{} powercap counters can be read", zones.len()))
            }
            Err((cause, fix)) => Check::failed(name, cause, fix),
        };
        Vec::from_iter((!self.stands_aside(settings)).then(check).map(Check::optional))
    }
}
