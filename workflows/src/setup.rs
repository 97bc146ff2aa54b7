//! `setup`: installs a toolchain into the user's data directory.

use std::path::PathBuf;

use indicatif::MultiProgress;
use regscope_analysis::Vendor;
use regscope_rtc::{Platform, Toolchain};

use crate::context::Context;
use crate::error::Result;
use crate::status::CommandReport;

#[derive(Debug, Clone)]
pub struct SetupOptions {
    pub vendor: Vendor,
    /// Reinstall the toolchain even if it is already installed.
    pub force: bool,
    /// `conda-forge`, or the URL of a mirror.
    pub channel: String,
    /// Receives the bars of the downloads, which the package installer creates itself.
    pub progress: MultiProgress,
}

pub struct SetupReport {
    /// The symbolic link to the toolchain.
    pub link: PathBuf,
    pub was_installed: bool,
    pub toolchain: Toolchain,
    /// The root of another toolchain that the default search finds first.
    pub preferred_root: Option<PathBuf>,
}

impl CommandReport for SetupReport {}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("there is no home directory; set REGSCOPE_HOME")]
    NoHomeDirectory,
    #[error("the toolchain is corrupt; run this again with --force")]
    CorruptToolchain,
    #[error(transparent)]
    Install(#[from] regscope_setup::Error),
}

pub fn install_toolchain(context: &Context, options: &SetupOptions) -> Result<SetupReport, SetupError> {
    let SetupOptions { vendor, channel, progress, .. } = options;
    let recipe = match vendor {
        Vendor::Amd => &regscope_setup::ROCM,
        Vendor::Nvidia => &regscope_setup::CUDA,
    };
    let link = Platform::from_vendor(*vendor).get_install_directory().ok_or(SetupError::NoHomeDirectory)?;
    let on_step = &|step: &str| progress.suspend(|| context.events.emit_note(step));
    let installer = regscope_setup::Installer { recipe, link: &link, channel, progress: progress.clone(), on_step };
    if options.force {
        installer.remove_link()?;
    }
    let was_installed = installer.is_installed();
    installer.install_toolchain()?;
    let toolchain = Toolchain::from_root(*vendor, &link).ok_or(SetupError::CorruptToolchain)?;
    let preferred_root =
        Toolchain::find(*vendor, None).ok().map(|found| found.root).filter(|root| *root != toolchain.root);
    Ok(SetupReport { link, was_installed, toolchain, preferred_root })
}
