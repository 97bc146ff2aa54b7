//! The properties of a kernel that a diff compares.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::occupancy::Terminology;

/// A JSON field of a kernel or of its occupancy, `signature` or `pairing`. Later releases may add values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    VgprSpills,
    SgprSpills,
    CalleeVgprSpills,
    SpillStoreBytes,
    SpillLoadBytes,
    ScratchBytes,
    DynamicStack,
    WavesPerSimd,
    UsesDynamicLds,
    Mode,
    WaveSize,
    MaxBlock,
    RequiredBlock,
    Block,
    Features,
    Signature,
    Vgprs,
    Agprs,
    Sgprs,
    LdsBytes,
    /// The name without its parameters.
    Name,
    /// The kernel could have been paired with several.
    Pairing,
    #[serde(other)]
    Other,
}

impl Field {
    /// Whether a change of it means that the two kernels may not be builds of the same kernel.
    pub(crate) fn is_about_pairing(self) -> bool {
        matches!(self, Self::Name | Self::Pairing)
    }

    /// `None` for a field whose values need no label.
    pub(super) fn format_label(self, terms: &Terminology) -> Option<Cow<'static, str>> {
        Some(match self {
            Self::VgprSpills => "VGPR spills".into(),
            Self::SgprSpills => "SGPR spills".into(),
            Self::CalleeVgprSpills => "callee spills".into(),
            Self::SpillStoreBytes => "spill store bytes".into(),
            Self::SpillLoadBytes => "spill load bytes".into(),
            Self::ScratchBytes => format!("{} bytes", terms.scratch).into(),
            Self::DynamicStack => "dynamic stack".into(),
            Self::WavesPerSimd => terms.waves_unit.into(),
            Self::UsesDynamicLds => format!("uses dynamic {}", terms.lds).into(),
            Self::WaveSize => "wave size".into(),
            Self::MaxBlock => "launch bound".into(),
            Self::RequiredBlock => "required block".into(),
            Self::Block => "block size".into(),
            Self::Features => "features".into(),
            Self::Signature => "signature".into(),
            Self::Vgprs => terms.vgprs.into(),
            Self::Agprs => "AGPRs".into(),
            Self::Sgprs => "SGPRs".into(),
            Self::LdsBytes => format!("{} bytes", terms.lds).into(),
            Self::Mode | Self::Name | Self::Pairing | Self::Other => return None,
        })
    }
}
