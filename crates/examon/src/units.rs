//! What one count of each socket's energy counters is worth.

use rustc_hash::FxHashMap;

use crate::{Raw, Register};

/// Intel's family 6 models whose DRAM counter has a unit of its own: Haswell, Broadwell (two),
/// Skylake and Ice Lake (two) servers, and Xeon Phi (two).
const FIXED_DRAM_MODELS: [u32; 8] = [0x3f, 0x4f, 0x56, 0x55, 0x6a, 0x6c, 0x57, 0x85];
const FIXED_DRAM_EXPONENT: i32 = 16;
const MOST_SOCKETS: usize = 1024;

/// Whether the processor that `/proc/cpuinfo` describes counts DRAM energy in units of 2^-16 J,
/// whatever `erg_units` says.
pub fn has_fixed_dram_unit(cpuinfo: &str) -> bool {
    let field = |name| {
        let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let model = field("model").and_then(|model| model.parse().ok());
    (field("vendor_id"), field("cpu family")) == (Some("GenuineIntel"), Some("6"))
        && model.is_some_and(|model| FIXED_DRAM_MODELS.contains(&model))
}

/// The sockets' units.
#[derive(Debug, Default)]
pub(crate) struct Units {
    pub is_dram_fixed: bool,
    /// By a socket's path, its exponent and the one that was last heard.
    exponents: FxHashMap<String, (i32, i32)>,
}

impl Units {
    /// Takes in a value of `erg_units`. Returns whether it is one. A socket's unit changes only if
    /// the new one comes twice.
    pub fn hear(&mut self, path: &str, value: Raw) -> bool {
        let exponent = (value.get() as u64 >> 8 & 31) as i32;
        if exponent == 0 || value.get().fract() != 0.0 || self.exponents.len() > MOST_SOCKETS {
            return false;
        }
        let entry = self.exponents.entry(socket(path).to_owned());
        let (used, heard) = entry.or_insert((exponent, exponent));
        if std::mem::replace(heard, exponent) == exponent {
            *used = exponent;
        }
        true
    }

    /// The register of the energy counter at `path`, once its unit is known.
    pub fn register(&self, path: &str) -> Option<Register> {
        let exponent = if self.is_dram_fixed && path.ends_with("erg_dram") {
            FIXED_DRAM_EXPONENT
        } else {
            self.exponents.get(socket(path))?.0
        };
        Some(Register::energy(1 << 32, 0.5_f64.powi(exponent)))
    }
}

fn socket(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(socket, _)| socket)
}
