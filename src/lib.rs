//! Registers, spills and occupancy of HIP kernels on every GPU architecture, with or without a GPU.
//!
//! Read the kernels of any binary, archive, wheel or directory:
//!
//! ```
//! let scan = regscope::analysis::read_kernels("fixtures/gfx942.hsaco".as_ref());
//! assert_eq!(scan.problems, []);
//!
//! let spilling: Vec<_> = scan.items.iter().filter(|kernel| kernel.is_spilling()).collect();
//! assert_eq!(&*spilling[0].name, "spilling");
//! ```
//!
//! Compute occupancy, and the next step:
//!
//! ```
//! use regscope::analysis::occupancy::Demand;
//! use regscope::analysis::{Occupancy, Target};
//!
//! let demand = Demand { vgprs: 136, sgprs: 22, lds_bytes: 0, block: 256, wave_size: 64, cu_mode: false };
//! let occupancy = Occupancy::of(Target::find("MI300X").unwrap(), demand).unwrap();
//! assert_eq!(occupancy.waves_per_simd, 3.0);
//! assert_eq!(occupancy.next.unwrap().fewer.vgprs, Some(8));
//! ```
//!
//! Check a build against a baseline:
//!
//! ```
//! use regscope::analysis::diff::Diff;
//! use regscope::analysis::gate::{self, Budget, Thresholds};
//! use regscope::analysis::read_kernels;
//!
//! let old = read_kernels("fixtures/libhost.so".as_ref()).items;
//! let new = read_kernels("fixtures/host.dll".as_ref()).items;
//! let diff = Diff::between(&old, &new);
//! let verdict = gate::judge(&new, &Budget::default(), Some((&diff, Thresholds::default())));
//! assert_eq!((diff.shared(), verdict.violations.len()), (6, 0));
//! ```

pub use regscope_analysis as analysis;
pub use regscope_codeobject as codeobject;
pub use regscope_emulator as emulator;
pub use regscope_isa as isa;
pub use regscope_launch as launch;
pub use regscope_report as report;
pub use regscope_rtc as rtc;
pub use regscope_workflows as workflows;

mod args;
pub mod cli;
mod commands;
mod fatal;
mod output;
mod parsers;
mod progress;
