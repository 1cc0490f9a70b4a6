//! Finding a front end, on this host or another.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use paradyn_model::suggest;

use crate::contact::Contact;
use crate::locate::{Folder, LocateError};
use crate::transport::{self, Connection, DialError, Keepalive};

/// Where one front end is. Two that are equal are the same run.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// On this host.
    Socket {
        /// Its socket.
        path: PathBuf,
        /// The socket's inode and time of making, which a later front end's does not share.
        made: Option<(u64, i64, i64)>,
    },
    /// Anywhere.
    Network(Box<Contact>),
}

impl Place {
    /// The front end that `wanted` names: by its name, `NAME@HOST`, `HOST:PORT`, its batch job's id,
    /// its socket or its contact file. Without `wanted`, the user's only one. This host comes first.
    pub fn find(wanted: Option<&str>) -> Result<Self, LocateError> {
        let wanted = wanted.map(str::trim);
        let is_file = |text: &&str| {
            text.contains('/') || Path::new(text).extension() == Some("json".as_ref())
        };
        if let Some(path) = wanted.filter(is_file).map(Path::new) {
            let is_contact = path.is_file() || path.extension() == Some("json".as_ref());
            return Ok(if is_contact { Contact::read(path)?.into() } else { Self::socket(path) });
        }
        let mut running = match Folder::of_user()?.find(wanted) {
            Ok(socket) => return Ok(Self::socket(&socket)),
            Err(LocateError::NoneRunning) => Vec::new(),
            Err(LocateError::Unknown { running, .. }) => running,
            Err(error) => return Err(error),
        };
        let (mut named, others): (Vec<_>, Vec<_>) = (Contact::all().into_iter())
            .partition(|contact| wanted.is_none_or(|wanted| contact.goes_by(wanted)));
        if wanted.is_none() || named.len() > 1 {
            named = without_the_dead(named);
        }
        if named.len() > 1 {
            return Err(LocateError::Several(named.iter().map(Contact::label).collect()));
        }
        let Some(wanted) = wanted.filter(|_| named.is_empty()) else {
            return named.pop().map(Self::from).ok_or(LocateError::NoneRunning);
        };
        if wanted.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) {
            return Err(LocateError::NoToken(wanted.to_owned()));
        }
        let mut others = without_the_dead(others);
        others.retain(|contact| !running.contains(&contact.name));
        let names = running.iter().chain(others.iter().map(|contact| &contact.name));
        let nearest = suggest::nearest(wanted, names);
        running.extend(others.iter().map(Contact::label));
        Err(match running.is_empty() {
            true => LocateError::NoneRunning,
            false => LocateError::Unknown { name: wanted.to_owned(), nearest, running },
        })
    }

    fn socket(path: &Path) -> Self {
        let made = path.metadata().ok().map(|it| (it.ino(), it.mtime(), it.mtime_nsec()));
        Self::Socket { path: path.to_owned(), made }
    }

    /// Its socket or its contact file, by which [`Self::find`] finds it again.
    pub fn path(&self) -> &Path {
        match self {
            Self::Socket { path, .. } => path,
            Self::Network(contact) => &contact.path,
        }
    }

    /// Connects to it.
    pub async fn dial(&self, keepalive: Keepalive) -> Result<Connection, DialError> {
        match self {
            Self::Socket { path, .. } => transport::dial(path).await,
            Self::Network(contact) => transport::dial_tcp(contact, keepalive).await,
        }
    }

    /// Whether it is known to have ended. One that the network has cut off has not.
    pub fn has_ended(&self) -> bool {
        match self {
            Self::Socket { path, .. } => {
                Self::socket(path) != *self
                    || std::os::unix::net::UnixStream::connect(path).is_err()
            }
            Self::Network(contact) => contact.is_withdrawn(),
        }
    }
}

fn without_the_dead(contacts: Vec<Contact>) -> Vec<Contact> {
    std::thread::scope(|scope| {
        let probe = |it: Contact| scope.spawn(|| Some(it).filter(Contact::may_be_running));
        let probes: Vec<_> = contacts.into_iter().map(probe).collect();
        probes.into_iter().filter_map(|probe| probe.join().ok()?).collect()
    })
}

impl From<Contact> for Place {
    fn from(contact: Contact) -> Self {
        Self::Network(Box::new(contact))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket { path, .. } => path.display().fmt(f),
            Self::Network(contact) => contact.address().fmt(f),
        }
    }
}
