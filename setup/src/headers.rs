//! Extracts AMD's HIP headers from a package that is sixty times their size.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Component, Path};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use rattler_conda_types::RepoDataRecord;
use rattler_digest::{HashingWriter, Sha256};
use rattler_package_streaming::ExtractError;

use crate::Error;

/// The directory in the package that contains `include`.
const BACKEND_DIRECTORY: &str = "/triton/backends/amd/";

pub async fn install_hip_headers(
    record: &RepoDataRecord,
    root: &Path,
    download_directory: &Path,
    progress: &MultiProgress,
) -> Result<(), Error> {
    let archive = download_package(record, download_directory, progress).await?;
    let package = record.identifier.to_string();
    match extract_hip_headers(archive, root) {
        Ok(()) if root.join("include/hip/hip_runtime.h").is_file() => Ok(()),
        Ok(()) => Err(Error::MissingHeaders { package }),
        Err(error) => Err(Error::Extract { package, source: error.into() }),
    }
}

fn extract_hip_headers(archive: File, root: &Path) -> Result<(), ExtractError> {
    for entry in rattler_package_streaming::seek::stream_conda_content(archive)?.entries()? {
        let mut entry = entry?;
        let name = entry.path()?.to_string_lossy().into_owned();
        let Some(path) = name.split_once(BACKEND_DIRECTORY).map(|(_, suffix)| Path::new(suffix)) else { continue };
        let is_normal_relative_path = path.components().all(|component| matches!(component, Component::Normal(_)));
        if path.starts_with("include/hip") && is_normal_relative_path && entry.header().entry_type().is_file() {
            fs::create_dir_all(root.join(path).with_file_name(""))?;
            entry.unpack(root.join(path))?;
        }
    }
    Ok(())
}

/// Downloads the package of `record` into an unnamed file in `directory`, and verifies its checksum.
async fn download_package(record: &RepoDataRecord, directory: &Path, progress: &MultiProgress) -> Result<File, Error> {
    let style = ProgressStyle::with_template("{wide_bar} {decimal_bytes}/{decimal_total_bytes}")
        .expect("the template is valid");
    let bar = progress.add(ProgressBar::new(record.package_record.size.unwrap_or_default()).with_style(style));
    let make_download_error = |source| Error::Download { package: record.identifier.to_string(), source };

    let response = reqwest::get(record.url.clone()).await.and_then(reqwest::Response::error_for_status);
    let mut response = response.map_err(make_download_error)?;
    let file = tempfile::tempfile_in(directory).map_err(Error::for_path(directory))?;
    let mut writer = HashingWriter::<_, Sha256>::new(file);
    while let Some(chunk) = response.chunk().await.map_err(make_download_error)? {
        writer.write_all(&chunk).map_err(Error::for_path(directory))?;
        bar.inc(chunk.len() as u64);
    }
    bar.finish_and_clear();

    let (mut file, digest) = writer.finalize();
    if Some(digest) != record.package_record.sha256 {
        return Err(Error::ChecksumMismatch { package: record.identifier.to_string() });
    }
    file.rewind().map_err(Error::for_path(directory))?;
    Ok(file)
}
