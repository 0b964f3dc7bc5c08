use std::fs;
use std::io::read_to_string;

use plansight_catalog::Snapshot;
use plansight_client::SnapshotFile;

#[test]
fn the_old_file_stays_whole_until_it_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("snapshot.json");
    fs::write(&path, "old").unwrap();
    let file = SnapshotFile::new(&path).unwrap();
    let reader = fs::File::open(&path).unwrap();

    file.write(&Snapshot::default()).unwrap();
    assert_eq!(read_to_string(reader).unwrap(), "old");
    assert_eq!(Snapshot::parse(&fs::read_to_string(&path).unwrap()), Ok(Snapshot::default()));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_wrong_path_fails_at_once() {
    let folder = tempfile::tempdir().unwrap();
    assert!(SnapshotFile::new(&folder.path().join("missing/snapshot.json")).is_err());
    assert!(SnapshotFile::new(folder.path()).is_err());
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target"), folder.path().join("link"));
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();

    SnapshotFile::new(&link).unwrap().write(&Snapshot::default()).unwrap();
    assert!(link.is_symlink() && fs::read_to_string(&target).unwrap() != "old");
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
}
