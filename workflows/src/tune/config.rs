//! One configuration of the sweep, and its compile request, which leaves the user's file unmodified.

use regscope_analysis::{Kernel, Vendor};
use regscope_rtc::Source;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sources::{CompileRequest, find_declarations, get_line_number};

const RUNTIME_INCLUDE: &str = "#include <hip/hip_runtime.h>";
/// The macros that [`TuningConfig::format_overrides`] redefines.
const OVERRIDDEN_MACROS: [&str; 4] =
    ["__launch_bounds__", "amdgpu_flat_work_group_size", "amdgpu_waves_per_eu", "__global__"];

/// Changes to the original source and flags. The default value changes nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TuningConfig {
    /// The first launch bound: the maximum number of threads per block.
    pub bound: Option<u32>,
    /// The second launch bound: waves per SIMD on AMD, blocks per SM on NVIDIA.
    #[serde(rename = "at_least")]
    pub min_occupancy: Option<u32>,
    pub flags: Vec<String>,
}

impl TuningConfig {
    /// Formats the `__launch_bounds__` attribute that replaces the kernel's original launch bounds.
    pub fn format_attribute(&self) -> Option<String> {
        let second_argument = self.min_occupancy.map(|count| format!(", {count}")).unwrap_or_default();
        Some(format!("__launch_bounds__({}{second_argument})", self.bound?))
    }

    pub fn count_changes(&self) -> usize {
        usize::from(self.bound.is_some()) + usize::from(self.min_occupancy.is_some()) + self.flags.len()
    }

    /// Sets the bound on every kernel of the source, so that their sweeps share compilations.
    pub(crate) fn build_request(&self, base: &CompileRequest) -> Result<CompileRequest> {
        let mut request = base.clone();
        request.flags.extend(self.flags.clone());
        if let Some(overrides) = self.format_overrides(base.target.get_vendor()) {
            request.source = base.source.with_preamble(&format!("{RUNTIME_INCLUDE}\n{overrides}"))?;
        }
        Ok(request)
    }

    /// Sets the bound only on the declarations of `kernel`, in a copy of the source text.
    pub(crate) fn build_isolated_request(&self, base: &CompileRequest, kernel: &Kernel) -> Result<CompileRequest> {
        let overrides = self.format_overrides(base.target.get_vendor()).unwrap_or_default();
        let format_pragmas =
            |action| OVERRIDDEN_MACROS.map(|name| format!("#pragma {action}_macro(\"{name}\")\n")).concat();
        let original = base.source.read_text()?;
        let (mut text, mut copied_len) = (format!("{RUNTIME_INCLUDE}\n#line 1\n"), 0);
        for head in find_declarations(&original, kernel).map(|declaration| declaration.head) {
            // Attributes may precede `__global__` on the same line or on the previous line.
            let find_line_start = |offset: usize| original[..offset].rfind('\n').map_or(0, |newline| newline + 1);
            let mut start = find_line_start(head.start);
            let previous_start = find_line_start(start.saturating_sub(1));
            let previous_line = &original[previous_start..start];
            if OVERRIDDEN_MACROS[..3].iter().any(|name| previous_line.contains(name))
                && !previous_line.contains(['{', ';', '#'])
            {
                start = previous_start;
            }
            let is_commented_out = original[start..head.start].contains("//");
            if start >= copied_len && !is_commented_out {
                let [first_line, last_line] = [start, head.end].map(|offset| get_line_number(&original, offset));
                text += &format!(
                    "{}{}{overrides}\n#line {first_line}\n",
                    &original[copied_len..start],
                    format_pragmas("push")
                );
                text += &format!("{}\n{}#line {last_line}\n", &original[start..head.end], format_pragmas("pop"));
                copied_len = head.end;
            }
        }
        text += &original[copied_len..];
        let path = std::path::absolute(base.source.get_name()).map_err(Error::CurrentDirectory)?;
        let include_flag = format!("-iquote{}", path.with_file_name("").display());
        let flags = [&[include_flag], &base.flags[..], &self.flags].concat();
        Ok(CompileRequest { source: Source::Text { name: path.display().to_string(), text }, flags, ..base.clone() })
    }

    /// Returns macros that expand the source's launch bounds to nothing, and attach this configuration's bounds to
    /// `__global__` through the attributes' reserved names.
    fn format_overrides(&self, vendor: Vendor) -> Option<String> {
        let bound = self.bound?;
        let attributes = match (vendor, self.min_occupancy) {
            (Vendor::Nvidia, None) => format!("launch_bounds({bound})"),
            (Vendor::Nvidia, Some(blocks)) => format!("launch_bounds({bound}, {blocks})"),
            (Vendor::Amd, None) => format!("__amdgpu_flat_work_group_size__(1, {bound})"),
            (Vendor::Amd, Some(waves)) => {
                format!("__amdgpu_flat_work_group_size__(1, {bound}), __amdgpu_waves_per_eu__({waves})")
            }
        };
        Some(format!(
            "#undef __launch_bounds__
            #define __launch_bounds__(...)
            #define amdgpu_flat_work_group_size(...)
            #define amdgpu_waves_per_eu(...)
            #undef __global__
            #define __global__ __attribute__((global)) __attribute__(({attributes}))"
        ))
    }
}
