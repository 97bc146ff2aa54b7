//! The NVRTC and nvcc drivers. HIP's device language is CUDA's, so only the header names need mapping.

use super::{Driver, DriverOutput};
use crate::{Error, flags};

impl Driver<'_> {
    pub(super) fn compile_with_nvrtc(&mut self) -> Result<DriverOutput, Error> {
        let headers = self.job.toolchain.headers.iter();
        let directories = headers.flat_map(|headers| [headers.directory.clone(), headers.directory.join("cccl")]);
        let include_flags: Vec<_> = directories.map(|directory| format!("-I{}", directory.display())).collect();
        // NVRTC requires each option and its value in one argument.
        let job_flags = flags::parse_settings(&self.job.flags).iter().map(|setting| setting.join("=")).collect();
        let options = [self.get_common_nvidia_flags(), job_flags, include_flags.clone()].concat();
        let output = self.call_library(self.build_library_call(options)?, self.describe_cuda_headers())?;
        Ok(DriverOutput { added_flags: [self.get_common_nvidia_flags(), include_flags].concat(), ..output })
    }

    pub(super) fn compile_with_nvcc(&mut self) -> Result<DriverOutput, Error> {
        let mut added_flags = [flags::to_strings(&["-cubin", "-x", "cu"]), self.get_common_nvidia_flags()].concat();
        // nvcc preprocesses with a host compiler. A conda prefix contains one, under a name other than g++.
        let host_compiler = self.job.toolchain.root.join(format!("bin/{}-conda-linux-gnu-g++", std::env::consts::ARCH));
        if host_compiler.exists() && !self.job.flags.iter().any(|flag| flag.starts_with("-ccbin")) {
            added_flags.push(format!("-ccbin={}", host_compiler.display()));
        }
        let arguments = [
            added_flags.clone(),
            flags::to_strings(&["-MD", "-MF", &self.get_dependency_file_path()]),
            self.job.flags.clone(),
        ];
        Ok(DriverOutput { added_flags, ..self.run_offline_compiler(arguments.concat(), self.describe_cuda_headers())? })
    }

    fn get_common_nvidia_flags(&self) -> Vec<String> {
        let platform = "-D__HIP_PLATFORM_NVIDIA__".to_owned();
        vec![
            format!("--gpu-architecture={}", self.job.target.arch),
            platform,
            format!("-I{}", self.get_shim_path("cuda")),
        ]
    }

    fn describe_cuda_headers(&self) -> String {
        match &self.job.toolchain.headers {
            Some(headers) => format!("CUDA {}.{}", headers.version.0, headers.version.1),
            None => "built into NVRTC".to_owned(),
        }
    }
}
