//! Getting a package that the lock file pins, without Node.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use ring::digest::{SHA512, digest};
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

/// Names a folder with the packages' `.tgz` files, for a build without a network.
const FOLDER_VARIABLE: &str = "PARADYN_NPM_PACKAGES";
const PUBLIC_REGISTRY: &str = "https://registry.npmjs.org";
const PATIENCE: Duration = Duration::from_secs(60);
const TRIES: u32 = 3;

/// A `.tgz` that has the lock file's hash.
pub struct Package(Vec<u8>);

impl Package {
    /// Downloads it only if `cache` lacks it.
    pub fn get(name: &str, lock: &Value, cache: &Path) -> Result<Self> {
        println!("cargo::rerun-if-env-changed={FOLDER_VARIABLE}");
        let pinned = &lock["packages"][format!("node_modules/{name}")];
        let (version, integrity) =
            (pinned["version"].as_str().zip(pinned["integrity"].as_str()))
                .with_context(|| format!("web/package-lock.json does not pin {name}"))?;
        let is_it = |bytes: &Vec<u8>| {
            format!("sha512-{}", BASE64_STANDARD.encode(digest(&SHA512, bytes))) == integrity
        };
        let file = format!("{name}-{version}.tgz");
        if let Some(bytes) = fs::read(cache.join(&file)).ok().filter(is_it) {
            return Ok(Self(bytes));
        }
        let bytes = match env::var_os(FOLDER_VARIABLE).filter(|it| !it.is_empty()) {
            Some(folder) => fs::read(Path::new(&folder).join(&file)).with_context(|| {
                format!("{FOLDER_VARIABLE} must be the full path of a folder that has {file}")
            })?,
            None => download(&format!("{}/{name}/-/{file}", registry())).with_context(|| {
                format!(
                    "cannot download {file} for the web page. Set NPM_CONFIG_REGISTRY to your \
                     site's npm registry, or {FOLDER_VARIABLE} to a folder that has the file. \
                     docs/web.md has the details"
                )
            })?,
        };
        if !is_it(&bytes) {
            bail!("{file} does not have the hash that web/package-lock.json gives for it");
        }
        fs::write(cache.join(&file), &bytes)?;
        Ok(Self(bytes))
    }

    /// The text of one of its files.
    pub fn file(&self, path: &str) -> Result<String> {
        let mut archive = tar::Archive::new(GzDecoder::new(&self.0[..]));
        let wanted = Path::new("package").join(path);
        let entry = archive.entries()?.flatten().find(|it| it.path().is_ok_and(|it| it == wanted));
        let mut text = String::new();
        entry.with_context(|| format!("the package has no {path}"))?.read_to_string(&mut text)?;
        Ok(text)
    }
}

/// npm's own setting, from its variable or the user's `.npmrc`.
fn registry() -> String {
    let setting = |name: &str| {
        let name = format!("npm_config_{name}");
        env::var(&name).or_else(|_| env::var(name.to_uppercase())).ok().filter(|it| !it.is_empty())
    };
    let in_file = || {
        let usual = || Some(env::home_dir()?.join(".npmrc"));
        let text =
            fs::read_to_string(setting("userconfig").map(PathBuf::from).or_else(usual)?).ok()?;
        let mut lines =
            text.trim_start_matches('\u{feff}').lines().filter_map(|it| it.split_once('='));
        let (_, value) = lines.rfind(|(key, _)| key.trim() == "registry")?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
    };
    let chosen = setting("registry").or_else(in_file);
    chosen.as_deref().unwrap_or(PUBLIC_REGISTRY).trim_end_matches('/').to_owned()
}

/// It trusts the system's certificates, and takes a proxy from the usual variables.
fn download(url: &str) -> Result<Vec<u8>, ureq::Error> {
    #[allow(deprecated, reason = "the files are public, and are checked by their hash")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let agent = ureq::Agent::config_builder().tls_config(tls).timeout_global(Some(PATIENCE));
    let agent = agent.build().new_agent();
    let attempt = || agent.get(url).call()?.body_mut().read_to_vec();
    (1..TRIES).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
}
