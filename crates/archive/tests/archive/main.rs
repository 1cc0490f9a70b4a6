//! Archives of simulated runs, and files that are not what they should be.

mod details;
mod files;
mod replay;
#[path = "../../../datamgr/tests/manager/rig/mod.rs"]
mod rig;

use std::path::Path;

use paradyn_archive::{Existing, Ledger, Writer, create_file, to_bytes};
use paradyn_query::Store;

/// Writes an archive as the front end does.
struct Saver {
    writer: Writer,
    ledger: Ledger,
}

impl Saver {
    fn begin(path: &Path, store: &dyn Store) -> Self {
        create_file(path, Existing::Keep).unwrap();
        let (changes, ledger) = Ledger::default().changes(store).unwrap();
        Self { writer: Writer::begin(path, &changes).unwrap(), ledger }
    }

    fn write(&mut self, store: &dyn Store) {
        let (changes, ledger) = self.ledger.changes(store).unwrap();
        self.writer.write(&changes).unwrap();
        self.ledger = ledger;
    }
}

fn bytes_of(store: &dyn Store) -> Vec<u8> {
    to_bytes(&Ledger::default().changes(store).unwrap().0).unwrap()
}
