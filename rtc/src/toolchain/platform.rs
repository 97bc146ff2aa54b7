//! The names and locations that differ between ROCm and CUDA.

use std::path::PathBuf;

use regscope_codeobject::Vendor;

use super::prefix::Prefix;
use super::{Toolchain, cuda, get_path_variable, rocm};

/// How one vendor's toolchain is selected, installed and discovered.
#[derive(Debug)]
pub struct Platform {
    /// The command that installs the toolchain.
    pub setup_command: &'static str,
    /// The command-line option that selects the toolchain directory.
    pub toolchain_option: &'static str,
    pub(super) install_directory_name: &'static str,
    /// The environment variables that select the toolchain directory, by priority.
    pub(super) root_variables: &'static [&'static str],
    /// Globs of the vendor's default installation directories, relative to `/`.
    pub(super) system_root_patterns: &'static [&'static str],
    /// The program whose presence on `PATH` indicates a toolchain.
    pub(super) driver_program: &'static str,
    /// The glob of the vendor's Python package, relative to `site-packages`.
    pub(super) wheel_pattern: &'static str,
    /// The names of the offline compilers, for error messages.
    pub(super) offline_compiler_names: &'static str,
    /// Locates the components under a directory. Any of them may be absent.
    pub(super) find_components: fn(&Prefix) -> Toolchain,
}

impl Platform {
    pub fn from_vendor(vendor: Vendor) -> &'static Self {
        match vendor {
            Vendor::Amd => &rocm::PLATFORM,
            Vendor::Nvidia => &cuda::PLATFORM,
        }
    }

    /// The directory in which `regscope setup` installs the toolchain: under `REGSCOPE_HOME`, or the user's data
    /// directory.
    pub fn get_install_directory(&self) -> Option<PathBuf> {
        let home = get_path_variable("REGSCOPE_HOME").or_else(|| Some(dirs::data_local_dir()?.join("regscope")))?;
        Some(home.join(self.install_directory_name))
    }
}
