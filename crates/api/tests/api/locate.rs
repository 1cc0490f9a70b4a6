//! A user's folder of sockets.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use paradyn_api::locate::{Folder, LocateError};
use tempfile::TempDir;

fn folder() -> (TempDir, Folder) {
    let parent = tempfile::tempdir().unwrap();
    let folder = Folder::open(&parent.path().join("run")).unwrap();
    (parent, folder)
}

#[test]
fn a_new_folder_is_private_and_one_that_others_can_enter_is_refused() {
    let (parent, _) = folder();
    let path = parent.path().join("run");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    for mode in [0o710, 0o701, 0o755] {
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        assert!(matches!(Folder::open(&path), Err(LocateError::NotPrivate(_))));
    }
}

#[test]
fn a_link_to_a_private_folder_is_refused_however_it_is_spelt() {
    let (parent, _) = folder();
    symlink("run", parent.path().join("link")).unwrap();
    for name in ["link", "link/"] {
        assert!(matches!(Folder::open(&parent.path().join(name)), Err(LocateError::NotPrivate(_))));
    }
}

#[test]
fn the_only_front_end_needs_no_name_and_one_of_several_does() {
    let (_parent, folder) = folder();
    assert!(matches!(folder.find(None), Err(LocateError::NoneRunning)));
    let (_ocean, socket) = folder.claim("ocean").unwrap();
    assert_eq!(folder.find(None).unwrap(), socket);

    let _melt = folder.claim("melt").unwrap();
    assert!(
        matches!(folder.find(None), Err(LocateError::Several(names)) if names == ["melt", "ocean"])
    );
    assert_eq!(folder.find(Some("OCEAN")).unwrap(), socket);
    assert!(folder.find(Some("ocaen")).unwrap_err().to_string().contains("Did you mean `ocean`?"));
}

#[test]
fn a_name_is_taken_only_while_its_front_end_lives() {
    let (_parent, folder) = folder();
    let (listener, socket) = folder.claim("ocean").unwrap();
    assert!(matches!(folder.claim("ocean"), Err(LocateError::Taken(_))));
    drop(listener);
    assert!(socket.exists());
    assert!(matches!(folder.find(Some("ocean")), Err(LocateError::NoneRunning)));
    assert_eq!(folder.claim("ocean").unwrap().1, socket);
}

#[test]
fn clearing_dead_sockets_leaves_other_files() {
    let (parent, folder) = folder();
    let (_, dead) = folder.claim("dead").unwrap();
    let notes = parent.path().join("run/notes.sock");
    fs::write(&notes, "not a socket").unwrap();
    folder.claim("ocean").unwrap();
    assert_eq!((dead.exists(), notes.exists()), (false, true));
}

#[test]
fn a_name_cannot_lead_out_of_the_folder_or_overflow_a_sockets_path() {
    let (_parent, folder) = folder();
    for name in ["", "../ocean", &"x".repeat(49)] {
        assert!(matches!(folder.claim(name), Err(LocateError::BadName(_))));
    }
}
