//! Installs a HIP or CUDA toolchain from conda-forge, without root privileges or a conda client.
//!
//! A toolchain is installed into a directory named after a digest of its recipe. The symbolic link that toolchain
//! discovery reads is updated only when the installation is complete, so an interrupted installation is never used.
//! This is regscope's only network code.

mod conda;
mod error;
mod headers;
mod recipe;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use indicatif::MultiProgress;

pub use error::Error;
pub use recipe::{CUDA, ROCM, Recipe};

pub struct Installer<'a> {
    pub recipe: &'a Recipe,
    /// The symbolic link to create to the toolchain. All other files are created in its parent directory.
    pub link: &'a Path,
    /// `conda-forge`, or the URL of a mirror.
    pub channel: &'a str,
    /// The container for the progress bars.
    pub progress: MultiProgress,
    /// Called with a description at the start of each step.
    pub on_step: &'a dyn Fn(&str),
}

impl Installer<'_> {
    pub fn is_installed(&self) -> bool {
        self.link.is_dir() && fs::read_link(self.link).is_ok_and(|directory| directory == self.get_directory_name())
    }

    /// Removes the link, so that the next [`Self::install_toolchain`] reinstalls.
    pub fn remove_link(&self) -> Result<(), Error> {
        if self.link.is_symlink() { fs::remove_file(self.link).map_err(Error::for_path(self.link)) } else { Ok(()) }
    }

    /// Does nothing if the toolchain is already installed.
    pub fn install_toolchain(&self) -> Result<(), Error> {
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(Error::UnsupportedPlatform);
        }
        let link = std::path::absolute(self.link).map_err(Error::for_path(self.link))?;
        let _lock_file = self.acquire_lock(&link.with_extension("lock"))?;
        if self.is_installed() {
            return Ok(());
        }

        // Downloads are reused after an interrupted installation; an incomplete toolchain directory is removed.
        let download_directory = link.with_extension("downloads");
        let directory = link.with_file_name(self.get_directory_name());
        if directory.exists() {
            fs::remove_dir_all(&directory).map_err(Error::for_path(&directory))?;
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which public downloads do not need")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().map_err(Error::StartRuntime)?;
        runtime.block_on(self.populate_directory(&directory, &download_directory))?;
        // This waits for background tasks, which may still be writing to `download_directory`.
        drop(runtime);

        let new_link = download_directory.join("link");
        std::os::unix::fs::symlink(self.get_directory_name(), &new_link).map_err(Error::for_path(&new_link))?;
        fs::rename(new_link, &link).map_err(Error::for_path(&link))?;
        fs::remove_dir_all(&download_directory).map_err(Error::for_path(&download_directory))
    }

    /// Excludes concurrent installations until the returned file is dropped.
    fn acquire_lock(&self, path: &Path) -> Result<File, Error> {
        let directory = path.with_file_name("");
        let file = fs::create_dir_all(&directory).and_then(|()| File::create(path));
        let file = file.map_err(|source| Error::HomeNotWritable { directory, source })?;
        if file.try_lock().is_err() {
            (self.on_step)("waiting for another installation");
            file.lock().map_err(Error::for_path(path))?;
        }
        Ok(file)
    }

    async fn populate_directory(&self, directory: &Path, download_directory: &Path) -> Result<(), Error> {
        (self.on_step)("reading the package index");
        let channel = conda::Channel::new(self.channel, download_directory)?;
        let packages = channel.resolve_packages(self.recipe.packages).await?;
        let megabytes = packages.iter().filter_map(|package| package.package_record.size).sum::<u64>() / 1_000_000;
        (self.on_step)(&format!("installing {} packages ({megabytes} MB)", packages.len()));
        channel.install_packages(packages, directory, self.progress.clone()).await?;

        if let Some(spec) = self.recipe.hip_headers_from {
            (self.on_step)("fetching AMD's HIP headers");
            let record = channel.find_smallest_build(spec).await?;
            headers::install_hip_headers(&record, directory, download_directory, &self.progress).await?;
        }
        Ok(())
    }

    fn get_directory_name(&self) -> PathBuf {
        let name = self.link.file_name().unwrap_or_default().display();
        format!("{name}-{:08x}", self.recipe.compute_digest()).into()
    }
}
