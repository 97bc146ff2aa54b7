//! A step: one of the closures that an instruction is translated into.
//!
//! Lane loops are plain Rust. [`Step::new_vectorized`] compiles the same closure for AVX-512, for AVX2 and for the
//! host's baseline, and selects one when the step is constructed, so executing a step costs one indirect call.

use crate::context::WorkgroupContext;
use crate::step_error::StepResult;
use crate::wave::Wave;

pub struct Step(Box<dyn StepFunction>);

trait StepFunction: Send + Sync {
    /// # Safety
    /// The host has the features that the implementation was compiled for.
    unsafe fn run(&self, wave: &mut Wave, context: &mut WorkgroupContext) -> StepResult;
}

macro_rules! define_step_function {
    ($name:ident $(, $features:literal)?) => {
        struct $name<F>(F);

        impl<F: Fn(&mut Wave, &mut WorkgroupContext) -> StepResult + Send + Sync> StepFunction for $name<F> {
            $(#[target_feature(enable = $features)])?
            unsafe fn run(&self, wave: &mut Wave, context: &mut WorkgroupContext) -> StepResult {
                (self.0)(wave, context)
            }
        }
    };
}

define_step_function!(Baseline);
#[cfg(target_arch = "x86_64")]
define_step_function!(Avx2, "avx2,fma,bmi1,bmi2,lzcnt,popcnt");
#[cfg(target_arch = "x86_64")]
define_step_function!(Avx512, "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,fma,bmi1,bmi2,lzcnt,popcnt");

#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SimdLevel {
    Portable,
    Avx2,
    Avx512,
}

/// The widest SIMD level that the host supports, limited by `REGSCOPE_SIMD`.
#[cfg(target_arch = "x86_64")]
static SIMD_LEVEL: std::sync::LazyLock<SimdLevel> = std::sync::LazyLock::new(|| {
    macro_rules! has_features {
        ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    let widest = if !has_features!("avx2", "fma", "bmi1", "bmi2", "lzcnt", "popcnt") {
        SimdLevel::Portable
    } else if has_features!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl") {
        SimdLevel::Avx512
    } else {
        SimdLevel::Avx2
    };
    match std::env::var("REGSCOPE_SIMD").as_deref() {
        Ok("portable") => SimdLevel::Portable,
        Ok("avx2") => widest.min(SimdLevel::Avx2),
        _ => widest,
    }
});

impl Step {
    pub fn new(run: impl Fn(&mut Wave, &mut WorkgroupContext) -> StepResult + Send + Sync + 'static) -> Self {
        Self(Box::new(Baseline(run)))
    }

    /// A step that accesses only registers, and cannot fail.
    pub fn new_register_only(run: impl Fn(&mut Wave) + Send + Sync + 'static) -> Self {
        Self::new(move |wave, _| {
            run(wave);
            Ok(())
        })
    }

    /// `run` and every function that it calls per lane must be `#[inline(always)]`, or they are compiled for the
    /// baseline only.
    pub fn new_vectorized(
        run: impl Fn(&mut Wave, &mut WorkgroupContext) -> StepResult + Send + Sync + 'static,
    ) -> Self {
        #[cfg(target_arch = "x86_64")]
        match *SIMD_LEVEL {
            SimdLevel::Avx512 => return Self(Box::new(Avx512(run))),
            SimdLevel::Avx2 => return Self(Box::new(Avx2(run))),
            SimdLevel::Portable => {}
        }
        Self::new(run)
    }

    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, context: &mut WorkgroupContext) -> StepResult {
        // SAFETY: `new_vectorized` selects a SIMD implementation only after detecting its features on this host.
        unsafe { self.0.run(wave, context) }
    }
}
