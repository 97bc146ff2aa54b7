//! A code object of either side, and the distance between two builds of a kernel.

use regscope_analysis::{Kernel, LaunchShape, TargetId};
use regscope_launch::{Mismatches, Program, RunResult, Tolerance};

use super::listing::Listing;
use super::{BuildDistance, CompareError, properties};
use crate::error::Result;
use crate::launching::{LaunchInput, LaunchResult};

pub struct Build {
    pub code: Vec<u8>,
    pub kernels: Vec<Kernel>,
}

impl Build {
    pub fn get_target(&self) -> Option<TargetId> {
        self.kernels.first().map(Kernel::get_target_id)
    }
}

/// The resources, listing and launch result of one kernel in one build.
pub struct KernelSnapshot {
    pub kernel: Kernel,
    pub listing: Listing,
    run: Option<RunResult>,
    pub launched: Option<LaunchResult>,
}

impl KernelSnapshot {
    pub fn new(
        launch_input: &LaunchInput,
        program: Program,
        kernel: &Kernel,
        shape: LaunchShape,
        should_launch: bool,
    ) -> Result<Self> {
        let listing = Listing::from_kernel(program.code, kernel)
            .map_err(|cause| CompareError::UnreadableKernel { name: kernel.name.clone(), cause: Box::new(cause) })?;
        let launched =
            should_launch.then(|| launch_input.launch(program, &kernel.get_target_id(), &launch_input.run_options));
        let (run, launched) = launched.flatten().unzip();
        let mut kernel = kernel.clone();
        kernel.update_occupancy(shape);
        Ok(Self { kernel, listing, run, launched })
    }

    pub fn compute_distance(&self, other: &Self) -> BuildDistance {
        fn count_differences<T: PartialEq, const N: usize>([left, right]: [[T; N]; 2]) -> usize {
            left.iter().zip(&right).filter(|(left, right)| left != right).count()
        }
        let kernels = [&self.kernel, &other.kernel];
        let [left, right] = [self, other].map(|snapshot| snapshot.run.as_ref().map(|run| run.status));
        let has_different_status = left.zip(right).is_some_and(|(left, right)| left != right);
        BuildDistance {
            results: has_different_status
                || self.list_result_differences(other).is_some_and(|differences| !differences.is_empty()),
            settings: count_differences(kernels.map(properties::list_settings)),
            code: self.listing.compute_distance(&other.listing),
            resources: count_differences(kernels.map(properties::list_resources)),
        }
    }

    /// Describes each output buffer that is not bitwise equal on both sides; `None` unless both launches completed.
    pub fn list_result_differences(&self, other: &Self) -> Option<Vec<String>> {
        let [left, right] = [self, other]
            .map(|snapshot| snapshot.run.as_ref().map(|run| &run.outputs).filter(|outputs| !outputs.is_empty()));
        let differences = left?.iter().zip(right?).filter_map(|(left, right)| {
            let text = match Mismatches::from_arrays(&left.values, &right.values, Tolerance::default(), None) {
                Some(mismatches) => mismatches.to_string(),
                None if left.values.bytes == right.values.bytes => return None,
                None => "the bits differ, in the sign of a zero or the payload of a NaN".to_owned(),
            };
            Some(format!("{}: {text}", left.name))
        });
        Some(differences.collect())
    }
}
