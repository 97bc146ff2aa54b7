//! A kernel's occupancy as a function of one resource, with the other resources held constant.

use regscope_analysis::occupancy::{Demand, ResourceAmounts};
use regscope_analysis::{Kernel, Occupancy, Target};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resource {
    Vgprs,
    Lds,
    Block,
}

impl Resource {
    pub const ALL: [Self; 3] = [Self::Vgprs, Self::Lds, Self::Block];
}

/// Every amount in `from + 1..=to` gives an occupancy of `waves`, in the vendor's unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    pub from: u32,
    pub to: u32,
    pub waves: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Curve {
    pub resource: Resource,
    /// Contiguous intervals that cover zero to `limit`.
    pub steps: Vec<Step>,
    /// The architecture's maximum amount of `resource`.
    pub limit: u32,
    /// The wave count at full occupancy.
    pub max_waves: u32,
    /// The kernel's actual amount of `resource` and its wave count.
    pub kernel_point: (u32, f64),
}

impl Curve {
    /// `None` where the kernel's occupancy is unknown.
    pub fn from_kernel(kernel: &Kernel, resource: Resource) -> Option<Self> {
        let (target, limits, terms) = (kernel.get_target()?, kernel.get_limits()?, kernel.get_terms());
        let occupancy = kernel.occupancy.as_ref()?;
        let demand = kernel.get_demand(occupancy.block)?;
        let (kernel_amount, limit) = match resource {
            Resource::Vgprs => (demand.vgprs, limits.max_vgprs),
            Resource::Lds => (demand.lds_bytes, limits.max_lds_per_workgroup),
            Resource::Block => (demand.block, Target::MAX_BLOCK),
        };
        // Returns the largest amount guaranteed to have the same occupancy as `amount`, and that occupancy.
        let probe_amount = |amount: u32| {
            let compute_with_headroom = |demand, headroom: fn(&ResourceAmounts) -> Option<u32>| {
                let occupancy = Occupancy::of(target, demand)?;
                Some((headroom(&occupancy.headroom).map_or(limit, |headroom| amount + headroom), occupancy))
            };
            match resource {
                Resource::Vgprs => compute_with_headroom(Demand { vgprs: amount, ..demand }, |headroom| headroom.vgprs),
                Resource::Lds => {
                    compute_with_headroom(Demand { lds_bytes: amount, ..demand }, |headroom| headroom.lds_bytes)
                }
                Resource::Block => Some((
                    find_largest_equivalent_block(kernel, amount, limits.wave_size),
                    kernel.compute_occupancy(amount)?,
                )),
            }
        };
        let mut steps: Vec<Step> = Vec::new();
        let mut from = 0;
        while from < limit {
            let (to, occupancy) = probe_amount(from + 1)?;
            let (to, waves) = (to.min(limit), terms.convert_waves(occupancy.waves_per_simd));
            match steps.last_mut() {
                Some(last) if last.waves == waves => last.to = to,
                _ => steps.push(Step { from, to, waves }),
            }
            from = to;
        }
        let max_waves = terms.convert_waves(limits.max_waves_per_simd.into()) as u32;
        Some(Self {
            resource,
            steps,
            limit,
            max_waves,
            kernel_point: (kernel_amount, terms.convert_waves(occupancy.waves_per_simd)),
        })
    }

    /// The vertices of the step function.
    pub fn get_points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.steps.iter().flat_map(|step| [(step.from.into(), step.waves), (step.to.into(), step.waves)])
    }
}

/// The largest block size with the same occupancy as `block`. Block sizes with equal wave counts are equivalent, unless
/// the launch bound or the required block size excludes one of them.
fn find_largest_equivalent_block(kernel: &Kernel, block: u32, wave_size: u32) -> u32 {
    let required = kernel.get_required_threads();
    let boundaries = [kernel.max_block, required, required.map(|threads| threads.saturating_sub(1))];
    boundaries
        .into_iter()
        .flatten()
        .filter(|&boundary| boundary >= block)
        .fold(block.next_multiple_of(wave_size), u32::min)
}

#[cfg(test)]
mod tests {
    use regscope_analysis::LaunchShape;

    use super::*;

    #[test]
    fn curve_matches_the_kernel_occupancy_at_every_amount() {
        let launches = [(1024, None), (200, None), (1024, Some([10, 10, 1]))];
        for (target, (bound, required_block)) in Target::list_all().iter().zip(launches.into_iter().cycle()) {
            let mut kernel = Kernel {
                arch: target.name.into(),
                vgprs: Some(40),
                sgprs: Some(50),
                lds_bytes: Some(3000),
                wave_size: Some(target.limits.wave_size),
                max_block: Some(bound),
                required_block,
                ..Kernel::default()
            };
            kernel.update_occupancy(LaunchShape::default());
            let block = kernel.get_default_block();
            for resource in Resource::ALL {
                let compute_waves = |amount| {
                    let occupancy = match resource {
                        Resource::Vgprs => Kernel { vgprs: Some(amount), ..kernel.clone() }.compute_occupancy(block),
                        Resource::Lds => Kernel { lds_bytes: Some(amount), ..kernel.clone() }.compute_occupancy(block),
                        Resource::Block => kernel.compute_occupancy(amount),
                    };
                    kernel.get_terms().convert_waves(occupancy.unwrap().waves_per_simd)
                };
                let curve = Curve::from_kernel(&kernel, resource).unwrap();
                assert_eq!(curve.steps.iter().map(|step| step.to - step.from).sum::<u32>(), curve.limit);
                let stride = if resource == Resource::Lds { 509 } else { 1 };
                for step in curve.steps {
                    for amount in (step.from + 1..step.to).step_by(stride).chain([step.to]) {
                        assert_eq!(step.waves, compute_waves(amount), "{} at {amount} of {resource:?}", target.name);
                    }
                }
            }
        }
    }
}
