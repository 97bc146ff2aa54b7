//! Formats occupancy as text, in each vendor's terminology.

use super::{Limiter, NextStep, Occupancy, ResourceAmounts};
use crate::Vendor;
use crate::target::Target;
use crate::text::format_count;

#[derive(Clone, Copy)]
struct Unit {
    singular: &'static str,
    plural: &'static str,
}

const SGPRS: Unit = Unit { singular: "SGPR", plural: "SGPRs" };
const BYTES: Unit = Unit { singular: "byte of", plural: "bytes of" };
const ABBREVIATED_BYTES: Unit = Unit { singular: "B", plural: "B" };

/// A vendor's names for the hardware's resources.
pub struct Terminology {
    /// The number of SIMDs that [`Terminology::waves_unit`] counts over.
    simds_per_unit: f64,
    /// The singular of `waves_unit`.
    wave_unit: &'static str,
    compute_unit: &'static str,
    pub vgpr: &'static str,
    pub vgprs: &'static str,
    pub lds: &'static str,
    pub lds_bytes: &'static str,
    pub scratch: &'static str,
    pub workgroup: &'static str,
    /// The unit of [`Terminology::convert_waves`].
    pub waves_unit: &'static str,
}

impl Terminology {
    pub fn from_vendor(vendor: Vendor) -> &'static Self {
        const AMD: Terminology = Terminology {
            simds_per_unit: 1.0,
            wave_unit: "wave per SIMD",
            compute_unit: "CU",
            vgpr: "VGPR",
            vgprs: "VGPRs",
            lds: "LDS",
            lds_bytes: "bytes of LDS",
            scratch: "scratch",
            workgroup: "workgroup",
            waves_unit: "waves per SIMD",
        };
        const NVIDIA: Terminology = Terminology {
            simds_per_unit: 4.0,
            wave_unit: "warp per SM",
            compute_unit: "SM",
            vgpr: "register",
            vgprs: "registers",
            lds: "shared memory",
            lds_bytes: "bytes of shared memory",
            scratch: "stack",
            workgroup: "block",
            waves_unit: "warps per SM",
        };
        match vendor {
            Vendor::Amd => &AMD,
            Vendor::Nvidia => &NVIDIA,
        }
    }

    /// Converts waves per SIMD to the vendor's unit: NVIDIA counts warps over the four partitions of an SM.
    pub fn convert_waves(&self, waves_per_simd: f64) -> f64 {
        self.simds_per_unit * waves_per_simd
    }

    pub fn get_limiter_name(&self, limiter: Limiter) -> &'static str {
        match limiter {
            Limiter::Vgprs => self.vgprs,
            Limiter::Sgprs => "SGPRs",
            Limiter::Lds => self.lds,
            Limiter::Barriers => "barriers",
            Limiter::BlockSlots => "block slots",
            Limiter::Block => "block size",
        }
    }

    pub fn format_limiters(&self, occupancy: &Occupancy) -> String {
        occupancy.limiters.iter().map(|limiter| self.get_limiter_name(*limiter)).collect::<Vec<_>>().join(", ")
    }

    /// "8 VGPRs fewer gives 4 waves per SIMD".
    pub fn format_next_step(&self, occupancy: &Occupancy) -> Option<String> {
        if let Some(waves) = occupancy.waves_without_padding {
            let waves = self.format_with_waves_unit(&waves.to_string());
            return Some(format!(
                "the descriptor allocates more registers than the code uses, as a cap on waves requires; without the cap, {waves} would fit"
            ));
        }
        let Some(next) = &occupancy.next else {
            let is_limited_by_slots =
                occupancy.limiters.iter().any(|limiter| matches!(limiter, Limiter::Barriers | Limiter::BlockSlots));
            let is_limited_by_block = occupancy.workgroups > 0 && occupancy.limiters.contains(&Limiter::Block);
            return match (is_limited_by_slots, is_limited_by_block) {
                (true, _) => Some("only a larger block can increase occupancy".to_owned()),
                (_, true) => Some("only another block size can fill the remaining wave slots".to_owned()),
                _ => None,
            };
        };
        let savings = self.format_amounts(&next.fewer, BYTES).join(" and ");
        Some(format!(
            "{savings} fewer gives {}",
            self.format_with_waves_unit(&self.convert_waves(next.waves_per_simd).to_string())
        ))
    }

    /// "8 VGPRs fewer: 4", for a table.
    pub fn format_brief_next_step(&self, next: &NextStep) -> String {
        format!(
            "{} fewer: {}",
            self.format_amounts(&next.fewer, ABBREVIATED_BYTES).join(", "),
            self.convert_waves(next.waves_per_simd)
        )
    }

    /// "4 waves per SIMD", "1 warp per SM".
    pub fn format_with_waves_unit(&self, waves: &str) -> String {
        format!("{waves} {}", if waves == "1" { self.wave_unit } else { self.waves_unit })
    }

    /// "32 VGPRs, 90 SGPRs, 21504 bytes of LDS".
    pub fn format_headroom(&self, occupancy: &Occupancy) -> Option<String> {
        Some(self.format_amounts(&occupancy.headroom, BYTES).join(", ")).filter(|headroom| !headroom.is_empty())
    }

    fn format_amounts(&self, amounts: &ResourceAmounts, byte_unit: Unit) -> Vec<String> {
        let format_amount = |amount: u32, Unit { singular, plural }| {
            format!("{amount} {}", if amount == 1 { singular } else { plural })
        };
        let parts = [
            amounts.vgprs.map(|vgprs| format_amount(vgprs, Unit { singular: self.vgpr, plural: self.vgprs })),
            amounts.sgprs.map(|sgprs| format_amount(sgprs, SGPRS)),
            amounts.lds_bytes.map(|bytes| format!("{} {}", format_amount(bytes, byte_unit), self.lds)),
        ];
        parts.into_iter().flatten().collect()
    }
}

impl Occupancy {
    /// "3", "8-12" for a generic target, or "<=8" for an upper bound.
    pub fn format_waves(&self, terms: &Terminology) -> String {
        self.format_range(
            terms.convert_waves(self.waves_per_simd),
            self.best_case.map(|best| terms.convert_waves(best.waves_per_simd)),
        )
    }

    pub fn format_percent(&self) -> String {
        let round_to_tenths = |percent: f64| (percent * 10.0).round() / 10.0;
        format!(
            "{}%",
            self.format_range(round_to_tenths(self.percent), self.best_case.map(|best| round_to_tenths(best.percent)))
        )
    }

    fn format_range(&self, minimum: f64, maximum: Option<f64>) -> String {
        match maximum {
            _ if self.is_upper_bound => format!("<={}", maximum.unwrap_or(minimum)),
            Some(maximum) => format!("{minimum}-{maximum}"),
            None => minimum.to_string(),
        }
    }

    /// The occupancy, then the limiters, the next step and the headroom, each as a sentence.
    pub fn format_sentences(&self, target: &Target, cu_mode: bool) -> Vec<String> {
        let terms = Terminology::from_vendor(target.get_vendor());
        let mut sentences = Vec::new();
        if let Some(reason) = &self.cannot_launch {
            sentences.push(format!("Cannot launch: {reason}."));
        } else {
            let unit = if target.family.is_rdna() && !cu_mode { "WGP" } else { terms.compute_unit };
            let workgroups = match self.best_case {
                Some(best) => format!("{}-{} {}s", self.workgroups, best.workgroups, terms.workgroup),
                None => format_count(self.workgroups as usize, terms.workgroup),
            };
            let (waves, percent) = (terms.format_with_waves_unit(&self.format_waves(terms)), self.format_percent());
            sentences.push(format!("{waves} ({percent}): {workgroups} of {} threads per {unit}.", self.block));
            if self.best_case.is_some() {
                sentences.push(
                    "The range spans the chips of this generic target; the remaining lines apply to the smallest."
                        .into(),
                );
            }
            if let Some(reason) = &self.cannot_launch_at_bound {
                sentences.push(format!("Cannot launch at its own launch bound: {reason}."));
            }
            if self.is_upper_bound {
                let lds = terms.lds;
                sentences.push(format!(
                    "This is an upper bound: the kernel uses dynamic {lds} of unknown size, which --dynamic-lds specifies."
                ));
                return sentences;
            }
            sentences.push(match terms.format_limiters(self).as_str() {
                "" => "Every wave slot is filled.".into(),
                limiters => format!("Limited by {limiters}."),
            });
        }
        sentences.extend(terms.format_next_step(self).map(|step| format!("Next step: {step}.")));
        sentences
            .extend(terms.format_headroom(self).map(|headroom| format!("Headroom at this occupancy: {headroom}.")));
        sentences
    }
}
