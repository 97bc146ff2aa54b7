//! The properties of a kernel that are compared: its resource counts, occupancy and descriptor settings.

use regscope_analysis::Kernel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Property {
    #[serde(rename = "what")]
    pub name: String,
    pub rtc: Option<String>,
    pub offline: Option<String>,
}

impl Property {
    pub fn is_different(&self) -> bool {
        self.rtc != self.offline
    }
}

/// Returns each property that has a value on at least one side.
pub fn pair_properties(rtc: &Kernel, offline: &Kernel) -> Vec<Property> {
    let list_properties = |kernel| list_resources(kernel).into_iter().chain(list_settings(kernel));
    let properties = list_properties(rtc).zip(list_properties(offline)).map(|((name, rtc), (_, offline))| Property {
        name: name.into(),
        rtc,
        offline,
    });
    properties.filter(|property| property.rtc.is_some() || property.offline.is_some()).collect()
}

type NamedValue = (&'static str, Option<String>);

/// Returns the properties that result from code generation.
pub fn list_resources(kernel: &Kernel) -> [NamedValue; 11] {
    let terms = kernel.get_terms();
    [
        (terms.vgprs, format_optional(kernel.vgprs)),
        ("AGPRs", format_optional(kernel.agprs)),
        ("SGPRs", format_optional(kernel.sgprs)),
        ("VGPR spills", format_optional(kernel.vgpr_spills)),
        ("SGPR spills", format_optional(kernel.sgpr_spills)),
        ("callee spills", format_optional(kernel.callee_vgpr_spills.filter(|&spills| spills > 0))),
        ("spill store bytes", format_optional(kernel.spill_store_bytes)),
        ("spill load bytes", format_optional(kernel.spill_load_bytes)),
        (terms.scratch, format_optional(kernel.scratch_bytes)),
        (terms.lds, format_optional(kernel.lds_bytes)),
        (terms.waves_unit, kernel.occupancy.as_ref().map(|occupancy| occupancy.format_waves(terms))),
    ]
}

/// Returns the properties that flags and attributes set directly.
pub fn list_settings(kernel: &Kernel) -> [NamedValue; 6] {
    let format_denormal_mode = |are_kept| if are_kept { "kept" } else { "flushed" }.to_owned();
    [
        ("mode", format_optional(kernel.mode.map(|mode| mode.get_name()))),
        ("wave size", format_optional(kernel.wave_size)),
        ("launch bound", format_optional(kernel.max_block)),
        ("required block", kernel.required_block.map(|[x, y, z]| format!("{x}x{y}x{z}"))),
        ("f32 denormals", kernel.denormal_mode.map(|mode| format_denormal_mode(mode.has_f32_denormals))),
        ("f16, f64 denormals", kernel.denormal_mode.map(|mode| format_denormal_mode(mode.has_f16_f64_denormals))),
    ]
}

fn format_optional(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}
