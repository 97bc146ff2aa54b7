//! `targets`: the table of architectures.

use regscope_analysis::{Target, TargetId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::filter::TargetFilter;
use crate::status::CommandReport;

#[derive(Serialize, JsonSchema)]
pub struct TargetsReport {
    pub targets: Vec<&'static Target>,
}

impl CommandReport for TargetsReport {}

pub fn list_targets(filter: &TargetFilter) -> Result<TargetsReport> {
    let targets = match &filter.requested[..] {
        [] => Target::list_all().iter().collect(),
        requested => requested.iter().map(TargetId::require_target).collect::<Result<_, _>>()?,
    };
    Ok(TargetsReport { targets })
}
