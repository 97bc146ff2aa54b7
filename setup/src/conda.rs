//! Solving and installing conda packages, through rattler.

use std::path::Path;

use indicatif::MultiProgress;
use rattler::install::{IndicatifReporter, Installer};
use rattler::package_cache::PackageCache;
use rattler_conda_types::{ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};

use crate::Error;

type Result<T> = std::result::Result<T, Error>;

/// Without a limit, idle connections can stall the end of the installation.
const CONCURRENT_REQUESTS: usize = 4;

pub struct Channel {
    channel: rattler_conda_types::Channel,
    gateway: Gateway,
    package_cache: PackageCache,
}

impl Channel {
    pub fn new(name: &str, download_directory: &Path) -> Result<Self> {
        // A channel that is a relative path is resolved against the current directory.
        let current_directory = std::env::current_dir().map_err(Error::for_path(Path::new(".")))?;
        let channel =
            rattler_conda_types::Channel::from_str(name, &ChannelConfig::default_with_root_dir(current_directory))
                .map_err(|error| Error::InvalidChannel { name: name.to_owned(), source: error.into() })?;
        let package_cache = PackageCache::new(download_directory.join("packages"));
        let gateway = Gateway::builder()
            .with_cache_dir(download_directory.join("index"))
            .with_package_cache(package_cache.clone())
            .with_max_concurrent_requests(CONCURRENT_REQUESTS)
            .finish();
        Ok(Self { channel, gateway, package_cache })
    }

    /// Resolves `specs` to packages, including their transitive dependencies.
    pub async fn resolve_packages(&self, specs: &[&str]) -> Result<Vec<RepoDataRecord>> {
        let specs = specs.iter().map(|spec| parse_match_spec(spec)).collect::<Result<Vec<_>>>()?;
        let available = self.fetch_records(&specs, true).await?;
        let system = VirtualPackage::detect(&VirtualPackageOverrides::default(), None).map_err(Error::DetectSystem)?;
        let virtual_packages = system.into_iter().map(Into::into).collect();
        let task = SolverTask { specs, virtual_packages, ..SolverTask::from_iter([&available]) };
        Ok(resolvo::Solver.solve(task).map_err(Error::Resolve)?.records)
    }

    /// The smallest build that matches `spec`. Its dependencies are not resolved.
    pub async fn find_smallest_build(&self, spec: &str) -> Result<RepoDataRecord> {
        let builds = self.fetch_records(&[parse_match_spec(spec)?], false).await?.into_iter();
        builds.min_by_key(|build| build.package_record.size).ok_or_else(|| Error::PackageNotFound(spec.to_owned()))
    }

    pub async fn install_packages(
        &self,
        packages: Vec<RepoDataRecord>,
        directory: &Path,
        progress: MultiProgress,
    ) -> Result<()> {
        let installer = Installer::new()
            .with_package_cache(self.package_cache.clone())
            .with_max_concurrent_requests(CONCURRENT_REQUESTS)
            .with_reporter(IndicatifReporter::builder().with_multi_progress(progress).clear_when_done(true).finish());
        installer.install(directory, packages).await.map_err(|error| Error::InstallPackages(error.into()))?;
        Ok(())
    }

    async fn fetch_records(&self, specs: &[MatchSpec], with_dependencies: bool) -> Result<Vec<RepoDataRecord>> {
        let query = self.gateway.query([self.channel.clone()], [Subdir::Linux64, Subdir::NoArch], specs.to_vec());
        let repodata = query.recursive(with_dependencies).await.map_err(|error| Error::FetchIndex(error.into()))?;
        Ok(repodata.iter().flat_map(|records| records.iter().cloned()).collect())
    }
}

fn parse_match_spec(spec: &str) -> Result<MatchSpec> {
    MatchSpec::from_str(spec, ParseStrictness::Lenient)
        .map_err(|error| Error::InvalidSpec { spec: spec.to_owned(), source: error.into() })
}
