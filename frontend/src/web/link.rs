//! Telling the user how to reach the page, without telling a log.

use std::env;

use anyhow::Result;
use paradyn_api::contact::host_name;
use serde_json::{Value, json};

use crate::http::{SecretFile, Site};
use crate::view::quoted;

pub struct Link {
    url: String,
    /// With the token in its fragment, which a browser sends to nobody.
    whole: String,
    file: SecretFile,
    tunnel: Option<String>,
}

impl Link {
    pub fn of(site: &Site) -> Result<Self> {
        let (url, port) = (format!("http://{}/", site.address()), site.address().port());
        let whole = format!("{url}#token={}", site.token().0);
        let file = SecretFile::write(&format!("web-{port}.link"), &whole)?;
        Ok(Self { url, whole, file, tunnel: tunnel(port) })
    }

    pub fn json(&self) -> Value {
        json!({"url": self.url, "link_file": self.file.path().to_string_lossy(), "tunnel": self.tunnel})
    }

    /// Only a terminal gets the token. Anything else may be a log, which others can read.
    pub fn lines(&self, is_terminal: bool) -> Vec<String> {
        let file = quoted(&self.file.path().to_string_lossy());
        let lines = [
            Some(format!("The page is at {}", if is_terminal { &self.whole } else { &self.url })),
            (!is_terminal)
                .then(|| format!("For the link with its token, on {}: cat {file}", host_name())),
            self.tunnel.as_ref().map(|ssh| format!("On your own machine, first run: {ssh}")),
        ];
        lines.into_iter().flatten().collect()
    }
}

/// The command that brings `port` to the user's own machine, if this is not that machine.
fn tunnel(port: u16) -> Option<String> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    paradyn_launch::cluster::batch_job().or_else(|| variable("SSH_CONNECTION"))?;
    let user = variable("USER").map(|user| format!("{user}@")).unwrap_or_default();
    let (host, at) = (host_name(), |host: &str| quoted(&format!("{user}{host}")));
    // A compute node is reached through the node on which its job was submitted.
    let login = variable("SLURM_SUBMIT_HOST").or_else(|| variable("PBS_O_HOST"));
    let jump = login.filter(|it| *it != host).map(|it| format!("-J {} ", at(&it)));
    Some(format!("ssh -N -L {port}:127.0.0.1:{port} {}{}", jump.unwrap_or_default(), at(&host)))
}
