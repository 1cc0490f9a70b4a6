//! How other nodes find a front end: a private file in the home folder, which they share.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{IpAddr, TcpStream};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::locate::{Folder, LocateError};

/// Names another folder for the files.
pub const FOLDER_VARIABLE: &str = "PARADYN_CONTACT_DIR";
/// The name in every front end's certificate. What is trusted is the certificate itself.
pub const CERTIFIED_NAME: &str = "paradyn";
const ENDING: &str = "json";
/// The most that is read of a contact file or of its complaints, in bytes.
const LONGEST: u64 = 64 << 10;
/// Another host's file that is older than this is taken for a killed front end's.
const LONGEST_JOB: Duration = Duration::from_secs(90 * 86_400);
const PROBE_PATIENCE: Duration = Duration::from_millis(500);

/// The secret that opens one run. It does not show in debugging output.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Token(pub String);

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Token")
    }
}

/// All that it takes to reach one front end over TCP.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contact {
    /// The run's name.
    pub name: String,
    /// The front end's host.
    pub host: String,
    /// Its process id there.
    pub pid: u32,
    /// The id of its batch job.
    pub job: Option<String>,
    /// Its IP addresses and names, the likeliest first.
    pub addresses: Vec<String>,
    /// Its port at each of them.
    pub port: u16,
    /// Its certificate, as PEM.
    pub certificate: String,
    /// What each request must carry.
    pub token: Token,
    /// The file.
    #[serde(skip)]
    pub path: PathBuf,
}

/// This host's name.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn folder() -> Option<PathBuf> {
    let chosen = std::env::var_os(FOLDER_VARIABLE).filter(|path| !path.is_empty());
    let usual = || Some(std::env::home_dir()?.join(".paradyn/runs"));
    std::path::absolute(chosen.map(PathBuf::from).or_else(usual)?).ok()
}

/// Where the contact file called `stem` belongs.
pub fn path_for(stem: &str) -> Result<PathBuf, LocateError> {
    Ok(folder().ok_or(LocateError::NoHome)?.join(format!("{stem}.{ENDING}")))
}

impl Contact {
    /// Reads a contact file, which nobody else may be able to read or write.
    pub fn read(path: &Path) -> Result<Self, LocateError> {
        let read = || {
            let file = File::open(path)?;
            let found = file.metadata()?;
            if found.uid() != rustix::process::geteuid().as_raw() || found.mode() & 0o077 != 0 {
                return Err(io::Error::other("it must be yours alone: `chmod 600` it"));
            }
            let contact = serde_json::from_reader(io::BufReader::new(file.take(LONGEST)));
            contact.map_err(|_| io::Error::other("it is not the contact file of a front end"))
        };
        let contact = read().map_err(|cause| LocateError::Contact { path: path.into(), cause })?;
        Ok(Self { path: path.to_owned(), ..contact })
    }

    /// This user's contacts, in the order of their names. Some may be of front ends that were killed.
    pub fn all() -> Vec<Self> {
        let entries = folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == ENDING));
        paths.sort();
        paths.iter().filter_map(|path| Self::read(path).ok()).collect()
    }

    /// Writes its file, and clears away those of front ends that were killed.
    pub fn publish(&self) -> Result<(), LocateError> {
        let folder = self.path.parent().unwrap_or(Path::new("."));
        let failed = |cause| LocateError::Publish { path: folder.to_owned(), cause };
        Folder::open(folder).map_err(|error| match error {
            LocateError::Io { cause, .. } => failed(cause),
            _ => failed(io::Error::other("others can enter it: `chmod 700` it")),
        })?;
        let is_dead = |old: &&Self| {
            let age = || old.path.metadata().ok()?.modified().ok()?.elapsed().ok();
            match old.host == self.host {
                true => !Path::new(&format!("/proc/{}", old.pid)).exists(),
                false => age() > Some(LONGEST_JOB),
            }
        };
        Self::all().iter().filter(is_dead).for_each(Self::withdraw);
        let write = |path: &Path, bytes: &[u8]| {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(bytes)?;
            file.persist(path).map(drop).map_err(|failure| failure.error)
        };
        let write_all = || {
            write(&self.certificate_file(), self.certificate.as_bytes())?;
            write(&self.token_file(), self.token.0.as_bytes())?;
            write(&self.path, &serde_json::to_vec_pretty(self)?)
        };
        write_all().inspect_err(|_| self.withdraw()).map_err(failed)
    }

    /// The certificate by itself, for programs that read no contact file.
    pub fn certificate_file(&self) -> PathBuf {
        self.path.with_extension("pem")
    }

    /// The token by itself, likewise.
    pub fn token_file(&self) -> PathBuf {
        self.path.with_extension("token")
    }

    /// Removes its files.
    pub fn withdraw(&self) {
        let others = [complaints_file(&self.path), self.certificate_file(), self.token_file()];
        [&self.path].into_iter().chain(&others).for_each(|path| drop(fs::remove_file(path)));
    }

    /// Whether its file is gone or is another run's, which means that its front end has ended.
    pub fn is_withdrawn(&self) -> bool {
        match Self::read(&self.path) {
            Ok(now) => now.token != self.token,
            Err(_) => self.path.try_exists().is_ok_and(|exists| !exists),
        }
    }

    /// False if nothing listens for it. One behind a silent firewall passes.
    pub(crate) fn may_be_running(&self) -> bool {
        let probe = |ip: IpAddr| match TcpStream::connect_timeout(
            &(ip, self.port).into(),
            PROBE_PATIENCE,
        ) {
            Ok(_) => true,
            Err(error) => error.kind() == io::ErrorKind::TimedOut,
        };
        let mut known = self.addresses.iter().filter_map(|address| address.parse().ok()).peekable();
        known.peek().is_none() || known.any(probe)
    }

    /// `NAME@HOST`, with its batch job.
    pub fn label(&self) -> String {
        let job = self.job.as_ref().map(|job| format!(" (job {job})")).unwrap_or_default();
        format!("{}@{}{job}", self.name, self.host)
    }

    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// Whether `wanted` is its `NAME`, `NAME@HOST`, `HOST:PORT` or the id of its batch job.
    pub(crate) fn goes_by(&self, wanted: &str) -> bool {
        let short = |host: &'_ str| host.split('.').next().unwrap_or_default().to_lowercase();
        let is_host = |host: &str| {
            let host = host.trim_matches(['[', ']']);
            match host.parse::<IpAddr>() {
                Ok(_) => self.addresses.iter().any(|address| address == host),
                Err(_) => short(host) == short(&self.host) || self.addresses.contains(&host.into()),
            }
        };
        let is_name = |name: &str| name.eq_ignore_ascii_case(&self.name);
        let is_address = |(host, port): (_, &str)| port.parse() == Ok(self.port) && is_host(host);
        is_name(wanted)
            || self.job.as_deref() == Some(wanted)
            || wanted.rsplit_once('@').is_some_and(|(name, host)| is_name(name) && is_host(host))
            || wanted.rsplit_once(':').is_some_and(is_address)
    }

    /// What daemons that could not join have said, a line each.
    pub fn complaints(&self) -> Vec<String> {
        let mut text = String::new();
        let file = File::open(complaints_file(&self.path));
        file.and_then(|file| file.take(LONGEST).read_to_string(&mut text)).ok();
        text.lines().map(str::to_owned).collect()
    }
}

fn complaints_file(contact: &Path) -> PathBuf {
    contact.with_extension("log")
}

/// Tells the front end of the file `contact` why a daemon, which has no stderr, cannot join.
pub fn complain(contact: &Path, reason: &str) {
    let mut options = File::options();
    let options = options.append(true).create(contact.exists()).mode(0o600);
    if let Ok(mut file) = options.open(complaints_file(contact))
        && file.metadata().is_ok_and(|it| it.len() < LONGEST)
    {
        file.write_all(format!("{}: {reason}\n", host_name()).as_bytes()).ok();
    }
}
