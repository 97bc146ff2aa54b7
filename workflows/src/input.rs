//! Reads inputs: binaries, directories, sources and saved reports.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regscope_analysis::{
    Binary, FileBytes, Kernel, LaunchShape, Problem, ProblemKind, ReadError, Report, Scan, TargetId, report,
};

use crate::context::{Context, Stage};
use crate::error::{Error, Result};
use crate::filter::{KernelFilter, TargetFilter};
use crate::sources;
use crate::sources::{Compilation, CompileOptions, CompileSession};

/// How inputs are read, filtered and compiled.
#[derive(Debug, Clone, Default)]
pub struct InputOptions {
    pub targets: TargetFilter,
    pub kernels: KernelFilter,
    /// The launch for which occupancy is computed.
    pub launch: LaunchShape,
    pub compile: CompileOptions,
}

impl InputOptions {
    /// Reads the kernels that the filters select. If there are none, the report has a problem that gives the reason.
    pub(crate) fn read_selected_kernels(&self, context: &Context, paths: &[PathBuf]) -> Result<Report> {
        require_inputs(paths)?;
        let mut scan = self.read_all_kernels(context, paths)?;
        self.apply_filters(&mut scan, &format_paths(paths), |kernel| kernel);
        Ok(scan.into())
    }

    /// Reads every kernel of the inputs, ignoring the filters.
    pub(crate) fn read_all_kernels(&self, context: &Context, paths: &[PathBuf]) -> Result<Scan<Kernel>> {
        let from_saved = |mut saved: Scan<Kernel>| {
            saved.items.iter_mut().for_each(|kernel| self.update_occupancy(kernel));
            saved
        };
        self.scan_inputs(
            context,
            paths,
            |binary, compilation| self.read_binary_kernels(binary, compilation),
            from_saved,
        )
    }

    /// Calls `visit` on each GPU binary of `paths`, with its compilation if it was built from a source.
    pub(crate) fn scan_inputs<T: Send>(
        &self,
        context: &Context,
        paths: &[PathBuf],
        visit: impl Fn(&Binary, Option<&Compilation>) -> Result<Vec<T>, ReadError> + Sync,
        from_saved: impl Fn(Scan<Kernel>) -> Scan<T>,
    ) -> Result<Scan<T>> {
        check_block_size(self.launch.block)?;
        let (sources, others): (Vec<PathBuf>, Vec<PathBuf>) =
            paths.iter().cloned().partition(|path| sources::is_source(path));
        let compiled = (!sources.is_empty()).then(|| self.scan_sources(context, &sources, &visit)).transpose()?;
        let progress = context.events.start_stage(Stage::Reading);
        let binary_scans = others.iter().map(|path| {
            let visit = |binary: &Binary| visit(binary, None).inspect(|_| progress.advance_step());
            let scan = match read_file_bytes(path) {
                Ok(Some(bytes)) if report::is_saved_report(&bytes) => {
                    from_saved(report::read_saved_report(&path.to_string_lossy(), &bytes))
                }
                Ok(Some(bytes @ FileBytes::Read(_))) => {
                    regscope_analysis::scan_bytes(&path.to_string_lossy(), &bytes, visit)
                }
                _ => regscope_analysis::scan_path(path, visit),
            };
            require_kernels(scan, &path.to_string_lossy(), "no kernels: its GPU code defines none")
        });
        Ok(compiled.into_iter().chain(binary_scans).collect())
    }

    fn scan_sources<T: Send>(
        &self,
        context: &Context,
        paths: &[PathBuf],
        visit: impl Fn(&Binary, Option<&Compilation>) -> Result<Vec<T>, ReadError> + Sync,
    ) -> Result<Scan<T>> {
        let mut options = self.compile.clone();
        options.infer_instances(&self.kernels);
        let compilations = CompileSession::new(context, &options).compile(options.expand_matrix(
            context,
            paths,
            &self.targets.requested,
        )?)?;
        let scans = compilations.iter().filter_map(|compilation| {
            let (file, code) =
                (compilation.request.source.get_name().to_string_lossy(), &compilation.result.as_ref().ok()?.code);
            let scan = regscope_analysis::scan_bytes(&file, code, |binary| visit(binary, Some(compilation)));
            // A compilation database may list files that have only host code.
            let is_named = compilation.request.directory.is_none();
            Some(if is_named {
                require_kernels(scan, &compilation.format_label(), sources::NO_KERNELS_MESSAGE)
            } else {
                scan
            })
        });
        let failed = sources::collect_failures(&compilations).into_iter().map(Scan::from_problem);
        Ok(require_kernels(scans.chain(failed).collect(), &format_paths(paths), sources::NO_KERNELS_MESSAGE))
    }

    /// Reads the kernels of `binary`, with their occupancy for the launch options.
    pub(crate) fn read_binary_kernels(
        &self,
        binary: &Binary,
        compilation: Option<&Compilation>,
    ) -> Result<Vec<Kernel>, ReadError> {
        let build = compilation.and_then(Compilation::get_build_info).map(Arc::new);
        let mut kernels = Kernel::from_binary(binary)?;
        for kernel in &mut kernels {
            kernel.build = build.clone();
            self.update_occupancy(kernel);
        }
        Ok(kernels)
    }

    fn update_occupancy(&self, kernel: &mut Kernel) {
        if self.launch != LaunchShape::default() || kernel.occupancy.is_none() {
            kernel.update_occupancy(self.launch);
        }
    }

    pub(crate) fn is_unfiltered(&self) -> bool {
        self.targets.requested.is_empty() && self.kernels.patterns.is_empty()
    }

    /// Applies `--arch` and `--kernel`. A filter that selects nothing adds a problem for the file `label`.
    pub(crate) fn apply_filters<T>(&self, scan: &mut Scan<T>, label: &str, get_kernel: impl Fn(&T) -> &Kernel) {
        if scan.items.is_empty() {
            return;
        }
        if !self.targets.requested.is_empty() {
            let present: BTreeSet<TargetId> = scan.items.iter().map(|item| get_kernel(item).get_target_id()).collect();
            let (selected, missing) = self.targets.select_targets(&present);
            scan.items.retain(|item| {
                let kernel = get_kernel(item);
                selected.iter().any(|id| id.arch == kernel.arch && id.features == kernel.features)
            });
            let present = present.iter().map(TargetId::to_string).collect::<Vec<_>>().join(", ");

            let missing = missing.into_iter().map(|requested| {
                Problem::new(label, format!("no kernels for {requested}; it has {present}"))
                    .with_kind(ProblemKind::MissingTarget)
            });
            // An architecture that failed to compile has its own problem already.
            if scan.problems.is_empty() || scan.items.is_empty() {
                scan.problems.extend(missing);
            }
        }
        if !scan.items.is_empty()
            && let Err(pattern) = self.kernels.retain_matching(&mut scan.items, &get_kernel)
        {
            let names = scan.items.iter().map(|item| regscope_analysis::strip_parameters(&get_kernel(item).name));
            let hint =
                regscope_analysis::find_closest_match(&pattern.to_string(), names.filter(|name| name.len() < 100))
                    .map_or_else(|| "omit --kernel to list them".to_owned(), |name| format!("did you mean `{name}`?"));
            scan.problems.push(
                Problem::new(label, format!("no kernel matches `{pattern}`; {hint}"))
                    .with_kind(ProblemKind::UnmatchedPattern),
            );
            scan.items.clear();
        }
    }
}

pub(crate) fn format_paths(paths: &[PathBuf]) -> String {
    match paths {
        [only] => only.to_string_lossy().into_owned(),
        _ => format!("the {} inputs", paths.len()),
    }
}

/// `None` for a directory.
fn read_file_bytes(path: &Path) -> std::io::Result<Option<FileBytes>> {
    if path.is_dir() { Ok(None) } else { FileBytes::from_file(&File::open(path)?).map(Some) }
}

fn require_kernels<T>(mut scan: Scan<T>, label: &str, message: &str) -> Scan<T> {
    if scan.items.is_empty() && scan.problems.is_empty() {
        scan.problems.push(Problem::new(label, message));
    }
    scan
}

/// A verdict over no input would cover nothing.
pub(crate) fn require_inputs(paths: &[PathBuf]) -> Result<()> {
    if paths.is_empty() { Err(Error::NoInputs) } else { Ok(()) }
}

pub(crate) fn check_block_size(block_size: Option<u32>) -> Result<()> {
    if block_size == Some(0) { Err(Error::ZeroBlockSize) } else { Ok(()) }
}
