//! The view of `doctor`.

use indicatif::HumanBytes;
use regscope_analysis::text::format_count;
use regscope_launch::device::DeviceInfo;
use regscope_workflows::doctor::{CacheReport, CompilerReport, DoctorReport, ToolchainReport};

use super::{Format, View, ViewOptions};
use crate::layout::{Page, Table, Tone, cells};

impl View for DoctorReport {
    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        let mut page = Page::default();
        if format == Format::Csv {
            page.add_table(build_compiler_table(self.toolchains.iter().flat_map(|toolchain| &toolchain.compilers)));
        }
        for ToolchainReport { platform, root, headers, compilers, unused, missing, .. } in &self.toolchains {
            page.add_heading(format!("{platform}: {}", root.as_deref().unwrap_or("not found")));
            if !compilers.is_empty() {
                page.add_table(build_compiler_table(compilers));
            }
            for CompilerReport { name, targets, .. } in compilers.iter().filter(|compiler| compiler.is_working) {
                page.add_line(format!("{name} builds {}", targets.join(" ")));
            }
            if let Some(version) = headers {
                page.add_line(format!("Headers: {version}"));
            }
            for other in unused {
                page.add_line(format!("Also found: {other}"));
            }
            for line in missing.iter().flat_map(|text| text.lines()) {
                page.add_styled_line(line, Tone::Warning);
            }
        }
        page.add_heading("Devices");
        if !self.devices.is_empty() {
            page.add_table(build_gpu_table(&self.devices));
        }
        page.add_line(format!(
            "{} found. AMD kernels for other architectures run on the emulator.",
            format_count(self.devices.len(), "GPU")
        ));
        if let Some(CacheReport { directory, bytes, limit_bytes }) = &self.cache {
            page.add_heading(format!("Compile cache: {directory}"));
            page.add_line(format!("{} of {}; --clear-cache empties it.", HumanBytes(*bytes), HumanBytes(*limit_bytes)));
        }
        if !self.environment.is_empty() {
            page.add_heading("Variables that can change the code");
            page.add_listing(self.environment.iter().map(|(name, value)| (format!("{name}={value}"), Tone::Plain)));
        }
        page
    }
}

fn build_compiler_table<'a>(compilers: impl IntoIterator<Item = &'a CompilerReport>) -> Table {
    let mut table = Table::new(["with", "compiler", "version", "state", "path"]);
    for CompilerReport { compiler, name, version, path, is_working, .. } in compilers {
        let state = if *is_working { "works" } else { "broken" };
        table.add_row(cells![compiler.to_string(), name.to_string(), &**version, state, &**path]);
    }
    table
}

/// Each GPU's limits and features, a column each.
pub fn build_gpu_table(gpus: &[DeviceInfo]) -> Table {
    let mut table = Table::new(["GPU".into()].into_iter().chain(gpus.iter().map(ToString::to_string)));
    let mut add_row = |name: &str, value: &dyn Fn(&DeviceInfo) -> Option<String>| {
        table.add_row(cells![name].into_iter().chain(gpus.iter().map(|gpu| value(gpu).into())));
    };
    add_row("architecture", &|gpu| gpu.arch.as_ref().map(ToString::to_string));
    add_row("runtime", &|gpu| gpu.runtime_version.map(|(major, minor)| format!("{major}.{minor}")));
    add_row("CUs or SMs", &|gpu| Some(gpu.compute_units.to_string()));
    let mut add_limit =
        |name, value: fn(&DeviceInfo) -> Option<u32>| add_row(name, &|gpu| value(gpu).map(|count| count.to_string()));
    add_limit("wave size", |gpu| gpu.limits.wave_size);
    add_limit("threads per block", |gpu| gpu.limits.threads_per_block);
    add_limit("threads per CU", |gpu| gpu.limits.threads_per_cu);
    add_limit("LDS bytes per block", |gpu| gpu.limits.lds_bytes_per_block);
    add_limit("LDS bytes per CU", |gpu| gpu.limits.lds_bytes_per_cu);
    add_limit("registers per block", |gpu| gpu.limits.registers_per_block);
    add_limit("VGPRs per thread", |gpu| gpu.limits.vgprs_per_thread);
    add_row("features", &|gpu| Some(gpu.features.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")));
    table
}
