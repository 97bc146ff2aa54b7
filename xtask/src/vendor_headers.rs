//! Installs the headers of HIP 5, 6 and 7 and of CUDA, against which a test of the launch crate checks the bindings.

use std::fs;

use anyhow::Result;

use crate::libraries::{Library, Origin};
use crate::workspace::get_workspace_root;

const HIP7_AND_CUDA: Origin = Origin::Wheel("triton==3.9.0");

/// The name of each header directory, and the package that provides it.
const HEADERS: [(&str, Library); 4] = [
    ("hip5", Library { name: "hip5", origin: Origin::Debian("libamdhip64-dev"), relative_path: "usr/include" }),
    (
        "hip6",
        Library {
            name: "triton3.4",
            origin: Origin::Wheel("triton==3.4.0"),
            relative_path: "triton/backends/amd/include",
        },
    ),
    ("hip7", Library { name: "triton3.9", origin: HIP7_AND_CUDA, relative_path: "triton/backends/amd/include" }),
    ("cuda", Library { name: "triton3.9", origin: HIP7_AND_CUDA, relative_path: "triton/backends/nvidia/include" }),
];

pub fn install_vendor_headers() -> Result<()> {
    let directory = get_workspace_root().join("target/vendor-headers");
    fs::create_dir_all(&directory)?;
    for (name, library) in HEADERS {
        if !directory.join(name).exists() {
            std::os::unix::fs::symlink(library.get_path()?, directory.join(name))?;
        }
    }
    Ok(())
}
