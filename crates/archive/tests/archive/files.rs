//! Files that are in the way, or are not archives.

use std::fs;

use paradyn_archive::{Archive, ArchiveError, Existing, create_file, create_numbered};

use crate::bytes_of;
use crate::rig::Rig;

fn good() -> Vec<u8> {
    let mut rig = Rig::new(1000);
    rig.enable("counter_sum by Machine");
    rig.answer();
    rig.run(300, &[3]);
    bytes_of(&rig.manager)
}

/// The error from opening a file with `bytes`. The folder must be just as it was afterwards.
fn refusal(bytes: &[u8]) -> ArchiveError {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.paradyn");
    fs::write(&path, bytes).unwrap();
    let Err(error) = Archive::open(&path) else { panic!("{} bytes opened", bytes.len()) };
    assert!(fs::read(&path).unwrap() == bytes);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert!(error.to_string().contains("run.paradyn"));
    error
}

#[test]
fn an_empty_file_or_one_of_text_is_not_an_archive() {
    for bytes in ["", "x", &"time,cpu\n".repeat(100)] {
        assert!(matches!(refusal(bytes.as_bytes()), ArchiveError::NotAnArchive(_)));
    }
}

#[test]
fn another_programs_database_is_not_an_archive_and_keeps_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    let other = rusqlite::Connection::open(at("open.db")).unwrap();
    other.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)").unwrap();
    fs::copy(at("open.db"), at("crashed.db")).unwrap();
    fs::copy(at("open.db-wal"), at("crashed.db-wal")).unwrap();

    assert!(matches!(Archive::open(&at("crashed.db")), Err(ArchiveError::NotAnArchive(_))));
    assert!(fs::read(at("crashed.db")).unwrap() == fs::read(at("open.db")).unwrap());
    assert!(at("crashed.db-wal").exists());
}

#[test]
fn an_archive_that_is_cut_short_anywhere_says_so() {
    let good = good();
    for length in [20, 80, 100, 4096, good.len() / 2, good.len() - 4096, good.len() - 1] {
        let error = refusal(&good[..length]);
        assert!(matches!(error, ArchiveError::Damaged { .. }), "{length}: {error}");
    }
}

#[test]
fn an_archive_from_a_newer_release_names_its_version() {
    let mut newer = good();
    // SQLite's header has the user version here.
    newer[60..64].copy_from_slice(&77u32.to_be_bytes());
    assert!(matches!(refusal(&newer), ArchiveError::TooNew { version: 77, .. }));
    // It may use a write-ahead log, for which SQLite would make two more files.
    newer[18..20].fill(2);
    assert!(matches!(refusal(&newer), ArchiveError::TooNew { version: 77, .. }));
}

#[test]
fn opening_a_missing_file_does_not_make_it() {
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("missing");
    assert!(matches!(Archive::open(&missing), Err(ArchiveError::Read { .. })));
    assert!(!missing.exists());
    assert!(matches!(Archive::open(folder.path()), Err(ArchiveError::NotAFile(_))));
}

#[test]
fn an_existing_file_is_replaced_only_by_force() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.paradyn");
    fs::write(&path, "last week").unwrap();
    let error = create_file(&path, Existing::Keep).unwrap_err();
    assert!(error.to_string().contains("--force"));
    assert_eq!(fs::read(&path).unwrap(), b"last week");
    create_file(&path, Existing::Replace).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"");
}

#[test]
fn force_replaces_no_folder_and_makes_none() {
    let folder = tempfile::tempdir().unwrap();
    let force = |path: &std::path::Path| create_file(path, Existing::Replace).unwrap_err();
    assert!(matches!(force(folder.path()), ArchiveError::NotAFile(_)));
    assert!(matches!(force(&folder.path().join("no/run")), ArchiveError::NoFolder(_)));
}

#[test]
fn a_numbered_archive_takes_the_first_free_name() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ocean-1.paradyn"), "").unwrap();
    fs::create_dir(folder.path().join("ocean-2.paradyn")).unwrap();
    let (_, path) = create_numbered(folder.path(), "ocean").unwrap();
    assert_eq!(path, folder.path().join("ocean-3.paradyn"));
}
