//! Selects the data for one chart from a combined report.

use itertools::Itertools;
use regscope_analysis::{Kernel, Vendor};
use regscope_launch::device::DeviceInfo;
use regscope_workflows::compare::CompareReport;
use regscope_workflows::inspect::sort_indices_by_severity;
use regscope_workflows::report::{ChartKind, CombinedReport, SavedReport};
use regscope_workflows::tune;

use crate::chart::{Candidate, CandidateStatus, KernelOnDevice, KernelPair};
use crate::layout::html::sanitize_text;
use crate::{Chart, chart};

/// Returns `None` if `report` has no data for a chart of `kind`.
pub fn build_chart(report: &CombinedReport, kind: ChartKind) -> Option<Chart> {
    let kernels = &report.kernels[..];
    match kind {
        ChartKind::Registers => (!kernels.is_empty()).then(|| chart::draw_registers(kernels)),
        ChartKind::Spread => (!kernels.is_empty()).then(|| chart::draw_distribution(kernels)),
        ChartKind::Occupancy => chart::draw_occupancy(kernels),
        ChartKind::Pressure => {
            let explanations = report
                .explanations
                .iter()
                .filter_map(|explained| Some((&kernels[explained.kernel_index], explained.row.explanation.as_deref()?)))
                .collect_vec();
            (!explanations.is_empty()).then(|| chart::draw_pressure(explanations))
        }
        ChartKind::Changes | ChartKind::Sweep | ChartKind::Limits => {
            let mut saved_reports = report.saved_reports.iter().filter(|saved| saved.get_chart_kind() == Some(kind));
            saved_reports.find_map(|saved| build_saved_chart(saved, kernels))
        }
    }
}

/// Describes the input that a chart of `kind` requires, for the error when there is no data to draw.
pub fn describe_required_input(kind: ChartKind) -> &'static str {
    match kind {
        ChartKind::Registers | ChartKind::Spread => "the inputs contain no kernels; add a binary or a source",
        ChartKind::Occupancy => "no kernel's occupancy is known; `regscope targets` lists the architectures",
        ChartKind::Pressure => {
            "liveness analysis requires AMD machine code; pass a binary or a source for an AMD target"
        }
        ChartKind::Changes => "pass the JSON of `regscope diff` or `regscope compare`, with at least one kernel",
        ChartKind::Sweep => "pass the JSON of `regscope tune`, with a candidate that compiled",
        ChartKind::Limits => "pass the JSON of `regscope doctor`, and kernels that one of those GPUs runs",
    }
}

/// Returns `None` if `saved` has no data to draw.
pub fn build_saved_chart(saved: &SavedReport, kernels: &[Kernel]) -> Option<Chart> {
    match saved {
        SavedReport::Diff(diff) => {
            let pairs =
                diff.changes.iter().filter_map(|change| KernelPair::new(change.old.as_ref(), change.new.as_ref()));
            chart::draw_changes(["old", "new"], pairs.collect())
        }
        SavedReport::Comparisons(report) => build_comparison_chart(report),
        SavedReport::Sweeps(report) => chart::draw_sweep(
            report.sweeps.iter().map(|sweep| sweep.candidates.iter().map(to_chart_candidate).collect()).collect(),
        ),
        SavedReport::Runs(_) | SavedReport::Pressure(_) => None,
        SavedReport::Devices(devices) => build_limits_chart(devices, kernels),
    }
}

fn build_comparison_chart(report: &CompareReport) -> Option<Chart> {
    let differing_first = report.comparisons.iter().sorted_by_key(|comparison| comparison.equal);
    let pairs = differing_first
        .filter_map(|comparison| KernelPair::new(Some(&comparison.rtc.kernel), Some(&comparison.offline.kernel)));
    let vendor = Vendor::find_common(report.comparisons.iter().map(|comparison| comparison.rtc.kernel.get_vendor()));
    chart::draw_changes([vendor.unwrap_or_default().get_info().rtc_name, "offline"], pairs.collect())
}

fn to_chart_candidate(candidate: &tune::Candidate) -> Candidate<'_> {
    let changes = candidate.attribute.iter().chain(&candidate.config.flags).join(" ");
    let status = match candidate {
        _ if candidate.run.as_ref().is_some_and(|run| !run.has_passed()) => CandidateStatus::CheckFailed,
        _ if candidate.is_recommended => CandidateStatus::ParetoOptimal,
        _ => CandidateStatus::Dominated,
    };
    Candidate {
        label: sanitize_text(format!("block {}, {changes}", candidate.block).trim_end_matches([',', ' '])),
        kernel: &candidate.kernel,
        is_baseline: candidate.is_original,
        status,
        seconds: candidate.run.as_ref().and_then(|run| Some(run.kernel_time?.median_seconds)),
    }
}

fn build_limits_chart(devices: &[DeviceInfo], kernels: &[Kernel]) -> Option<Chart> {
    let entries = sort_indices_by_severity(kernels).into_iter().map(|index| &kernels[index]).flat_map(|kernel| {
        devices.iter().filter(|device| device.can_run_target(&kernel.get_target_id())).map(
            move |DeviceInfo { name, limits, .. }| KernelOnDevice {
                kernel,
                device: name,
                vgprs_per_thread: limits.vgprs_per_thread,
                registers_per_block: limits.registers_per_block,
                lds_bytes_per_block: limits.lds_bytes_per_block,
                threads_per_block: limits.threads_per_block,
            },
        )
    });
    chart::draw_limits(entries.collect())
}
