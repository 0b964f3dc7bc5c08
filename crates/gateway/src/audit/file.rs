//! The audit log's file: always at its path, closed to other users, and on the disk before a statement runs.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::unpoisoned;

pub(super) struct LogFile {
    path: PathBuf,
    /// `None` after a failure.
    opened: Mutex<Option<Arc<Opened>>>,
}

struct Opened {
    file: File,
    /// False for a pipe or a device, which cannot be synced.
    is_regular: bool,
    appended: AtomicU64,
    /// How many of the appended lines are on the disk.
    synced: Mutex<u64>,
}

impl LogFile {
    pub(super) fn open(path: PathBuf) -> Result<Self, String> {
        let log = Self { path, opened: Mutex::default() };
        log.with_file(|_| Ok(()))
            .map_err(|error| format!("cannot open the audit log {}: {error}", log.path.display()))?;
        Ok(log)
    }

    pub(super) fn append(&self, line: &[u8], waits_for_disk: bool) -> io::Result<()> {
        let (opened, number) = self.with_file(|opened| {
            (&opened.file).write_all(line)?;
            Ok((opened.clone(), opened.appended.fetch_add(1, Ordering::SeqCst) + 1))
        })?;
        if waits_for_disk && opened.is_regular { opened.sync_through(number) } else { Ok(()) }
    }

    /// Finds out, without adding a line, what would keep one from being written.
    pub(super) fn check(&self) -> io::Result<()> {
        self.with_file(|opened| platform::check_room(&opened.file))
    }

    fn with_file<T>(&self, work: impl FnOnce(&Arc<Opened>) -> io::Result<T>) -> io::Result<T> {
        let mut slot = unpoisoned(self.opened.lock());
        let current = slot.take().filter(|opened| platform::is_at(&opened.file, &self.path));
        let opened = current.map_or_else(|| Opened::at(&self.path).map(Arc::new), Ok)?;
        platform::close_to_others(&opened.file)?;
        let answer = work(&opened)?;
        *slot = Some(opened);
        Ok(answer)
    }
}

impl Opened {
    /// Ends a line that a crash or a full disk has left open, so that it spoils no other.
    fn at(path: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.read(true).append(true).create(true).open(path)?;
        let (found, mut last) = (file.metadata()?, [b'\n']);
        if found.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        } else if let Some(folder) = path.parent() {
            // A new file outlasts a crash only with its folder's entry. Not every system can sync a folder.
            let _ = File::open(Path::new(".").join(folder)).and_then(|folder| folder.sync_all());
        }
        if last != [b'\n'] {
            file.write_all(b"\n")?;
        }
        Ok(Self { file, is_regular: found.is_file(), appended: AtomicU64::new(0), synced: Mutex::new(0) })
    }

    /// One sync serves all the lines that were appended while the last one ran.
    fn sync_through(&self, number: u64) -> io::Result<()> {
        let mut synced = unpoisoned(self.synced.lock());
        if *synced < number {
            let appended = self.appended.load(Ordering::SeqCst);
            self.file.sync_data()?;
            *synced = appended;
        }
        Ok(())
    }
}

#[cfg(unix)]
mod platform {
    use std::fs::{File, Permissions};
    use std::io::{self, Write};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    pub(super) fn is_at(file: &File, path: &Path) -> bool {
        let (Ok(held), Ok(named)) = (file.metadata(), path.metadata()) else { return false };
        (held.dev(), held.ino()) == (named.dev(), named.ino())
    }

    /// A mode such as 0640 was chosen for a group of readers. One such as 0644 is an accident of the umask.
    pub(super) fn close_to_others(file: &File) -> io::Result<()> {
        let found = file.metadata()?;
        if !found.is_file() || found.mode() & 0o007 == 0 {
            return Ok(());
        }
        file.set_permissions(Permissions::from_mode(found.mode() & 0o700)).map_err(|error| {
            io::Error::other(format!("it is open to all users, and its mode cannot be set: {error}"))
        })?;
        crate::notice("warning: the audit log was open to all users, and is now its owner's alone");
        Ok(())
    }

    pub(super) fn check_room(mut file: &File) -> io::Result<()> {
        let found = file.metadata()?;
        if !found.is_file() {
            return file.write(&[]).map(drop);
        }
        let Ok(disk) = rustix::fs::fstatvfs(file) else { return Ok(()) };
        // Some file systems tell no size at all.
        if disk.f_blocks > 0 && disk.f_bavail == 0 { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

#[cfg(not(unix))]
mod platform {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    /// With no portable way to tell two files apart, the path is opened for each line.
    pub(super) fn is_at(_: &File, _: &Path) -> bool {
        false
    }

    /// Access is as the folder's list says.
    pub(super) fn close_to_others(_: &File) -> io::Result<()> {
        Ok(())
    }

    /// A full disk shows at the first line that fails.
    pub(super) fn check_room(_: &File) -> io::Result<()> {
        Ok(())
    }
}
