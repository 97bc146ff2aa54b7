//! `doctor`: the toolchains and devices that were found, and how to install missing components.

use regscope_analysis::{Target, Vendor};
use regscope_launch::device::DeviceInfo;
use regscope_rtc::{Cache, Compiler, Platform, Pool, Source, Tool, ToolKind, Toolchain, flags};
use schemars::JsonSchema;
use serde::Serialize;

use crate::context::Context;
use crate::devices::{DeviceOptions, Devices};
use crate::error::{Error, Result};
use crate::sources::{CompileOptions, CompileSession, ToolchainOptions};
use crate::status::{CommandReport, ExitStatus};

/// Requires the headers and the device libraries, so it compiles only with a complete toolchain.
const PROBE_KERNEL: &str = "__global__ void trial(float* x) { x[threadIdx.x] = sinf(x[0]); }";

/// Every release that regscope supports can build one of these.
const PROBE_TARGETS: [&str; 2] = ["gfx90a", "sm_80"];

#[derive(Debug, Clone, Default)]
pub struct DoctorOptions {
    /// Empty the compile cache first.
    pub clear_cache: bool,
    pub toolchain: ToolchainOptions,
}

#[derive(Serialize, JsonSchema)]
pub struct DoctorReport {
    pub toolchains: Vec<ToolchainReport>,
    pub devices: Vec<DeviceInfo>,
    pub cache: Option<CacheReport>,
    /// The environment variables that are set and can affect code generation.
    pub environment: std::collections::BTreeMap<&'static str, String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct ToolchainReport {
    pub platform: &'static str,
    pub root: Option<String>,
    pub headers: Option<String>,
    pub compilers: Vec<CompilerReport>,
    /// Toolchains and compilers that were found but are not in use.
    #[serde(rename = "others")]
    pub unused: Vec<String>,
    /// Each missing or broken component, with the command that installs it.
    pub missing: Vec<String>,
    /// Whether the options named this toolchain, so that it is required to work.
    #[serde(skip)]
    pub is_required: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct CompilerReport {
    #[serde(rename = "with")]
    pub compiler: Compiler,
    pub name: ToolKind,
    pub version: String,
    pub path: String,
    pub targets: Vec<String>,
    /// Whether it compiled a small test kernel.
    #[serde(rename = "works")]
    pub is_working: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct CacheReport {
    #[serde(rename = "folder")]
    pub directory: String,
    pub bytes: u64,
    pub limit_bytes: u64,
}

impl CommandReport for DoctorReport {
    /// One working toolchain is enough, unless the options named one that does not work.
    fn get_check_status(&self) -> ExitStatus {
        let is_working = |toolchain: &ToolchainReport| toolchain.compilers.iter().any(|compiler| compiler.is_working);
        let is_usable = self.toolchains.iter().any(is_working)
            && self.toolchains.iter().filter(|toolchain| toolchain.is_required).all(is_working);
        if is_usable { ExitStatus::Success } else { ExitStatus::Incomplete }
    }
}

pub fn diagnose_environment(context: &Context, options: &DoctorOptions) -> Result<DoctorReport> {
    let cache = Cache::from_environment();
    if let Some(cache) = cache.as_ref().filter(|_| options.clear_cache) {
        cache.clear().map_err(Error::from_io("clear", cache.get_directory()))?;
    }
    let compile = CompileOptions { toolchain: options.toolchain.clone(), no_cache: true, ..CompileOptions::default() };
    let mut session = CompileSession::new(context, &compile);
    Ok(DoctorReport {
        toolchains: [Vendor::Amd, Vendor::Nvidia].map(|vendor| probe_toolchain(vendor, &compile, &mut session)).into(),
        devices: Devices::open(context, &DeviceOptions::default(), &options.toolchain)?.list_gpus(),
        cache: cache.map(|cache| CacheReport {
            directory: cache.get_directory().display().to_string(),
            bytes: cache.compute_size_bytes(),
            limit_bytes: cache.get_limit_bytes(),
        }),
        environment: flags::list_environment_variables().into_iter().collect(),
    })
}

fn probe_toolchain(vendor: Vendor, options: &CompileOptions, session: &mut CompileSession) -> ToolchainReport {
    let is_required = options.toolchain.get_root(vendor).is_some();
    let mut report =
        ToolchainReport { platform: vendor.get_info().platform, is_required, ..ToolchainReport::default() };
    let toolchain = match options.toolchain.find_toolchain(vendor) {
        Ok(toolchain) => toolchain,
        Err(error) => return ToolchainReport { missing: vec![error.to_string()], ..report },
    };
    let remedy = format!("`{}` installs a complete toolchain", Platform::from_vendor(vendor).setup_command);
    report.root = Some(toolchain.root.display().to_string());
    report.headers = toolchain.headers.as_ref().map(|headers| format!("{}.{}", headers.version.0, headers.version.1));
    if toolchain.headers.is_none() {
        report.missing.push(format!("no headers, so only sources with no host code can be built; {remedy}"));
    }

    for compiler in Compiler::ALL {
        let Ok(tool) = toolchain.get_tool(compiler) else {
            report.missing.push(format!("no compiler for --with {compiler}; {remedy}"));
            continue;
        };
        let mut targets = Vec::new();
        let probe_result = session.pool.list_targets(&toolchain, tool).map_err(Error::from).and_then(|listed| {
            targets = listed;
            targets.sort_by_cached_key(|name| Target::find_by_arch(name).map(Target::get_table_index));
            let is_listed = |name: &&str| targets.iter().any(|target| target == name);
            let target = PROBE_TARGETS.into_iter().find(is_listed).and_then(Target::find_by_arch);
            let source = Source::Text { name: "trial.hip".to_owned(), text: PROBE_KERNEL.to_owned() };
            let request = options.create_request(source, target.ok_or(Error::NoProbeTarget)?.into(), Some(compiler));
            Ok(session.compile_quietly(vec![request])?.remove(0).result?)
        });
        let (name, version, path) = (tool.kind, tool.get_version().to_owned(), tool.path.display().to_string());
        report.compilers.push(CompilerReport {
            compiler,
            name,
            version,
            path,
            targets,
            is_working: probe_result.is_ok(),
        });
        report.missing.extend(
            probe_result.err().map(|error| format!("{name} failed to compile a test kernel: {error}; {remedy}")),
        );
    }
    report.unused = list_unused_toolchains(&toolchain, &report.compilers, &session.pool);
    report
}

fn list_unused_toolchains(toolchain: &Toolchain, in_use: &[CompilerReport], pool: &Pool) -> Vec<String> {
    let mut roots: Vec<_> = Toolchain::search_default_locations(toolchain.vendor).map(|other| other.root).collect();
    roots.retain(|root| *root != toolchain.root);
    roots.dedup();
    let roots = roots
        .iter()
        .map(|root| format!("{} {}", Platform::from_vendor(toolchain.vendor).toolchain_option, root.display()));
    let clangs =
        Tool::find_versioned_clangs().into_iter().filter(|_| toolchain.vendor == Vendor::Amd).filter_map(|clang| {
            let mut added = pool.list_targets(toolchain, &clang).ok()?;
            added.retain(|target| !in_use.iter().any(|compiler| compiler.targets.contains(target)));
            (!added.is_empty())
                .then(|| format!("--offline-compiler {}, which adds {}", clang.path.display(), added.join(" ")))
        });
    roots.chain(clangs).collect()
}
