//! Termgate.app: a signed copy of this program, which macOS files its permissions under.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use plist::Dictionary;
use termgate_proto::wire::VERSION;

use super::machine::{Machine, text};
use super::{from_plist, to_xml, tool};

pub const ID: &str = "dev.termgate.Termgate";
pub const AD_HOC: &str = "-";

const NAME: &str = "Termgate.app";
const EXECUTABLE: &str = "Contents/MacOS/termgate";
const INFO: &str = "Contents/Info.plist";
const IDENTITY_KEY: &str = "TermgateSigningIdentity";
const BUILD_KEY: &str = "TermgateBuild";
/// The keychain may ask for a password.
const SIGNING_PATIENCE: Duration = Duration::from_secs(300);

pub struct Bundle<'a> {
    machine: &'a Machine,
    pub path: PathBuf,
}

/// Whether this process is the copy in the app.
pub fn is_running_inside() -> bool {
    std::env::current_exe().is_ok_and(|program| program.ends_with(Path::new(NAME).join(EXECUTABLE)))
}

impl<'a> Bundle<'a> {
    pub fn of(machine: &'a Machine) -> Self {
        Self { machine, path: machine.home.join("Applications").join(NAME) }
    }

    pub fn executable(&self) -> PathBuf {
        self.path.join(EXECUTABLE)
    }

    pub fn is_installed(&self) -> bool {
        self.recorded("CFBundleIdentifier").as_deref() == Some(ID)
    }

    /// Whether it was made from this very program.
    pub fn is_current(&self) -> bool {
        self.build().is_ok_and(|build| self.recorded(BUILD_KEY) == Some(build))
            && self.executable().is_file()
    }

    pub fn version(&self) -> Option<String> {
        self.recorded("CFBundleVersion")
    }

    /// The one it was last signed with, so that an upgrade keeps the permissions.
    pub fn identity(&self) -> String {
        self.recorded(IDENTITY_KEY).unwrap_or_else(|| AD_HOC.into())
    }

    pub fn verify(&self) -> anyhow::Result<()> {
        tool::run("codesign", &["--verify", "--strict", &text(&self.path)?]).map(drop)
    }

    /// Returns whether it had to change. A failure leaves the old app in place.
    pub fn install(&self, identity: &str) -> anyhow::Result<bool> {
        ensure!(!is_running_inside(), "run the termgate on your PATH, not the copy in {NAME}");
        ensure!(
            self.is_installed() || !self.path.join(INFO).exists(),
            "{} is another program; move it away and try again",
            self.path.display()
        );
        if self.is_current() && self.identity() == identity && self.verify().is_ok() {
            return Ok(false);
        }
        let folder = self.machine.home.join("Applications");
        let cannot_write = || format!("cannot write {}", self.path.display());
        let stage = fs::create_dir_all(&folder)
            .and_then(|()| tempfile::tempdir_in(&folder))
            .with_context(cannot_write)?;
        let (new, old) = (stage.path().join(NAME), stage.path().join("old"));
        self.assemble(&new, identity).with_context(cannot_write)?;
        // No time stamp, which would be fetched from Apple.
        let arguments = ["--force", "--timestamp=none", "--sign", identity, &text(&new)?];
        tool::run_within(SIGNING_PATIENCE, "codesign", &arguments).context(
            "cannot sign the app (`security find-identity -p codesigning` lists your identities, \
             and `--sign -` needs none)",
        )?;
        // Swapped, since macOS kills a running program whose file is written to.
        if self.path.symlink_metadata().is_ok() {
            fs::rename(&self.path, &old).with_context(cannot_write)?;
        }
        fs::rename(&new, &self.path)
            .inspect_err(|_| drop(fs::rename(&old, &self.path)))
            .with_context(cannot_write)?;
        Ok(true)
    }

    /// Returns whether it was there.
    pub fn remove(&self) -> anyhow::Result<bool> {
        if !self.is_installed() {
            return Ok(false);
        }
        fs::remove_dir_all(&self.path)
            .with_context(|| format!("cannot remove {}", self.path.display()))?;
        Ok(true)
    }

    fn assemble(&self, app: &Path, identity: &str) -> anyhow::Result<()> {
        let resources = app.join("Contents/Resources");
        fs::create_dir_all(&resources)?;
        fs::create_dir_all(app.join("Contents/MacOS"))?;
        fs::copy(&self.machine.program, app.join(EXECUTABLE))?;
        // A package manager's copy may be read-only, and signing writes to it.
        let mode = Permissions::from_mode(0o755);
        fs::set_permissions(app.join(EXECUTABLE), mode)?;
        fs::write(resources.join("Termgate.icns"), include_bytes!("../../assets/Termgate.icns"))?;
        Ok(fs::write(app.join(INFO), to_xml(&self.info(identity)?)?)?)
    }

    fn info(&self, identity: &str) -> anyhow::Result<Dictionary> {
        let mut info = from_plist(include_bytes!("../../assets/Info.plist"))?;
        for (key, value) in [
            ("CFBundleIdentifier", ID),
            ("CFBundleVersion", VERSION),
            ("CFBundleShortVersionString", VERSION),
            (IDENTITY_KEY, identity),
            (BUILD_KEY, &self.build()?),
        ] {
            info.insert(key.into(), value.into());
        }
        Ok(info)
    }

    /// Signing changes the copy, so it cannot be compared with the original.
    fn build(&self) -> anyhow::Result<String> {
        let program = self.machine.program.metadata()?;
        Ok(format!("{VERSION} {} {}", program.len(), program.mtime()))
    }

    fn recorded(&self, key: &str) -> Option<String> {
        from_plist(&fs::read(self.path.join(INFO)).ok()?).ok()?.remove(key)?.into_string()
    }
}
