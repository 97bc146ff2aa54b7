//! Code shared by the commands that run launch specs.

mod launch_input;
mod outcome;
mod skip;

use regscope_analysis::LaunchShape;
use regscope_launch::Spec;
use regscope_rtc::Source;

use crate::error::{Error, Result};
use crate::input;
use crate::sources::CompileRequest;

pub use launch_input::{LaunchInput, find_counterpart, to_program};
pub use outcome::{LaunchResult, Outcome, Verdict};
pub use skip::{SkipReason, describe_spec_error};

/// Adds the flags and instances of `spec` to `request`. The request's own flags come last, so that they override.
pub fn apply_spec(spec: &Spec, mut request: CompileRequest) -> Result<CompileRequest> {
    request.flags.splice(0..0, spec.flags.iter().cloned());
    request.instances.extend(spec.list_instances());
    if matches!(request.source, Source::File(_)) {
        request.directory = Some(std::path::absolute(spec.get_directory()).map_err(Error::CurrentDirectory)?);
    }
    Ok(request)
}

/// Applies the dynamic LDS size of `shape` to `spec`, and checks that its block size can be overridden.
pub fn apply_launch_flags(spec: &mut Spec, shape: LaunchShape) -> Result<()> {
    input::check_block_size(shape.block)?;
    spec.dynamic_lds = shape.dynamic_lds_bytes.unwrap_or(spec.dynamic_lds);
    let can_change = spec.block[1..] == [1, 1] || shape.block.is_none_or(|block| block == spec.get_block_size());
    if can_change { Ok(()) } else { Err(Error::MultidimensionalBlock(spec.path.clone())) }
}
