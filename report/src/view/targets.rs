//! The view of `targets`.

use regscope_analysis::target::AgprFile;
use regscope_analysis::{Target, Vendor};
use regscope_workflows::targets::TargetsReport;

use super::{Format, View, ViewOptions};
use crate::layout::{Cell, Page, Table, cells};

impl View for TargetsReport {
    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        let mut page = Page::default();
        if format == Format::Csv {
            page.add_table(build_csv_table(&self.targets));
            return page;
        }
        let [amd, nvidia] = [Vendor::Amd, Vendor::Nvidia]
            .map(|vendor| Vec::from_iter(self.targets.iter().copied().filter(|target| target.get_vendor() == vendor)));
        if !amd.is_empty() {
            page.add_table(build_amd_table(&amd));
            page.add_line("Pairs are wave32/wave64. LDS is per WGP on RDNA, else per CU. A generic target shows its smallest chip.");
        }
        if !nvidia.is_empty() {
            page.add_table(build_nvidia_table(&nvidia));
        }
        page
    }
}

fn build_amd_table(targets: &[&Target]) -> Table {
    let mut table = Table::new([
        "Arch",
        "Family",
        "Wave",
        "VGPRs/thread",
        "VGPR file",
        "Granule",
        "AGPRs",
        "Waves/SIMD",
        "LDS KiB",
        "LDS granule",
        "Products",
    ]);
    for target in targets {
        let by_wave_size = [32, 64].map(|wave_size| target.get_limits(wave_size, false));
        let format_per_wave_size = |get_field: fn(&regscope_analysis::target::Limits) -> u32| {
            Cell::from_formatted_number(
                by_wave_size.iter().flatten().map(|limits| get_field(limits).to_string()).collect::<Vec<_>>().join("/"),
            )
        };
        let limits = target.limits;
        table.add_row(cells![
            target.name,
            target.family.get_name(),
            format_per_wave_size(|limits| limits.wave_size),
            limits.max_vgprs,
            format_per_wave_size(|limits| limits.vgpr_file),
            format_per_wave_size(|limits| limits.vgpr_granule),
            format_agpr_file(limits.agpr_file),
            limits.max_waves_per_simd,
            limits.lds_bytes / 1024,
            limits.lds_granule,
            format_products(target),
        ]);
    }
    table
}

fn build_nvidia_table(targets: &[&Target]) -> Table {
    let mut table =
        Table::new(["Arch", "Registers/thread", "Registers/SM", "Warps/SM", "Blocks/SM", "Shared KiB", "Products"]);
    for target in targets {
        let limits = target.limits;
        table.add_row(cells![
            target.name,
            limits.max_vgprs,
            limits.vgpr_file * limits.wave_size * limits.simds,
            limits.max_waves_per_simd * limits.simds,
            limits.max_workgroups,
            limits.lds_bytes / 1024,
            format_products(target),
        ]);
    }
    table
}

fn build_csv_table(targets: &[&Target]) -> Table {
    let mut table = Table::new([
        "arch",
        "family",
        "wave_size",
        "max_vgprs",
        "vgpr_file",
        "vgpr_granule",
        "agpr_file",
        "max_waves_per_simd",
        "lds_bytes",
        "lds_granule",
        "products",
    ]);
    for target in targets {
        let limits = target.limits;
        table.add_row(cells![
            target.name,
            target.family.get_name(),
            limits.wave_size,
            limits.max_vgprs,
            limits.vgpr_file,
            limits.vgpr_granule,
            format_agpr_file(limits.agpr_file),
            limits.max_waves_per_simd,
            limits.lds_bytes,
            limits.lds_granule,
            format_products(target),
        ]);
    }
    table
}

fn format_agpr_file(file: AgprFile) -> Cell {
    match file {
        AgprFile::None => Cell::ABSENT,
        AgprFile::Separate => "separate".into(),
        AgprFile::Shared => "shared".into(),
    }
}

fn format_products(target: &Target) -> String {
    if target.members.is_empty() {
        target.products.join(", ")
    } else {
        format!("runs on {}", target.members.join(", "))
    }
}
