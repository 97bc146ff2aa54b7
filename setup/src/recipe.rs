//! The packages of each toolchain.

use rattler_digest::{Sha256, compute_bytes_digest};

/// The packages of a toolchain. Every version that affects the machine code is pinned.
#[derive(Debug)]
pub struct Recipe {
    pub(crate) packages: &'static [&'static str],
    /// A package from which only AMD's HIP headers are extracted.
    pub(crate) hip_headers_from: Option<&'static str>,
}

/// conda-forge's HIP has no headers; Triton includes AMD's. clang 19 cannot parse a much newer C++ library.
pub const ROCM: Recipe = Recipe {
    packages: &[
        "hip-runtime-amd=6.3.3",
        "rocm-comgr=6.3.3",
        "rocm-device-libs=6.4.3",
        "clang=19.1.7",
        "lld=19.1.7",
        "libstdcxx-devel_linux-64=14",
        "libgcc-devel_linux-64=14",
    ],
    hip_headers_from: Some("triton=3.4.0"),
};

/// nvcc needs a host compiler even for device code.
pub const CUDA: Recipe = Recipe {
    packages: &["cuda-nvrtc=13.0.88", "cuda-nvcc-impl=13.0.88", "cuda-cudart-dev=13.0", "gxx_impl_linux-64=14"],
    hip_headers_from: None,
};

impl Recipe {
    /// Identifies an installation of this recipe. It hashes the `Debug` text, so renaming the type or a field would
    /// make every user reinstall.
    pub(crate) fn compute_digest(&self) -> u32 {
        let digest = compute_bytes_digest::<Sha256>(format!("{self:?}"));
        u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those of release 0.1.0. Update them only when the packages change.
    #[test]
    fn digests_match_existing_installations() {
        assert_eq!([ROCM.compute_digest(), CUDA.compute_digest()], [0x9784551c, 0xefd488e6]);
    }
}
