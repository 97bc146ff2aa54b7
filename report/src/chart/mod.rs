//! One module per chart. A chart whose kernels exceed its row limit shows the most severe ones, and states the
//! truncation in its subtitle.

mod bars;
mod changes;
mod distribution;
mod limits;
mod occupancy;
mod pressure;
mod registers;
mod selection;
mod sweep;

pub use changes::{KernelPair, draw_changes};
pub use distribution::draw_distribution;
pub use limits::{KernelOnDevice, draw_limits};
pub use occupancy::draw_occupancy;
pub(crate) use occupancy::{CURVE_NOTE, Frame, format_caption};
pub use pressure::draw_pressure;
pub use registers::draw_registers;
pub(crate) use selection::get_compiler_name;

pub use sweep::{Candidate, CandidateStatus, draw_sweep};

use regscope_analysis::occupancy::Terminology;
use regscope_analysis::{Kernel, Vendor};

/// The terminology of the vendor that all `kernels` share, otherwise AMD's.
pub(crate) fn select_terminology<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> &'static Terminology {
    Terminology::from_vendor(Vendor::find_common(kernels.into_iter().map(Kernel::get_vendor)).unwrap_or_default())
}

pub(crate) fn capitalize_first_letter(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
