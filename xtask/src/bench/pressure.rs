//! Benchmarks `pressure` on whole libraries against disassembly by `llvm-objdump`, and its scaling with kernel size.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::measure::{
    Threshold, Timing, create_regscope_command, measure_median, measure_median_with, measure_once, print_metric,
    print_timing,
};
use crate::libraries::{JAX, ROCRAND, ROCSPARSE};
use crate::{tools, workspace};

pub fn run_benchmark() -> Result<()> {
    tools::install_tools(tools::LLVM)?;
    for (library, run_count) in [(&ROCRAND, 9), (&JAX, 5), (&ROCSPARSE, 1)] {
        let (name, path, objects) = (library.name, library.get_path()?, library.extract_code_objects()?);
        // llvm-objdump receives extracted code objects, whereas regscope must also locate and decompress them.
        let llvm =
            measure_median_with(run_count, || measure_once(Command::new("llvm-objdump-22").arg("-d").args(&objects)))?;
        print_timing(&format!("{name}: llvm-objdump -d"), llvm);
        for format in ["table", "json"] {
            let pressure = measure_median(
                run_count.max(3),
                create_regscope_command()?.arg("pressure").arg(&path).args(["--format", format]),
            )?;
            let label = format!("{name}: pressure --format {format}");
            print_timing(&label, pressure);
            print_metric(
                &format!("{label}, faster by"),
                llvm.seconds / pressure.seconds,
                "x",
                Threshold::AtLeast(20.0),
            );
            print_metric(&format!("{label}, memory"), pressure.megabytes, "MB", Threshold::AtMost(1000.0));
        }
    }

    let directory = tempfile::tempdir()?;
    for (label, flags) in [("row", &[][..]), ("explanation", &["--kernel", "long"])] {
        let measure_kernel = |instruction_count: usize| -> Result<Timing> {
            let timing = measure_median(
                9,
                create_regscope_command()?
                    .arg("pressure")
                    .arg(build_long_kernel(directory.path(), instruction_count)?)
                    .args(flags),
            )?;
            print_timing(&format!("one kernel of {instruction_count} instructions: its {label}"), timing);
            Ok(timing)
        };
        let (short, long) = (measure_kernel(100_000)?, measure_kernel(400_000)?);
        print_metric(
            &format!("{label}: time for 4 times the instructions"),
            long.seconds / short.seconds,
            "x",
            Threshold::AtMost(5.0),
        );
    }
    Ok(())
}

/// Assembles a kernel of `instruction_count` instructions: one loop of divergent branches with about 200 live VGPRs.
fn build_long_kernel(directory: &Path, instruction_count: usize) -> Result<PathBuf> {
    const INSTRUCTIONS_PER_BRANCH: usize = 10;
    let mut random = fastrand::Rng::with_seed(5);
    let mut source = String::from(".globl long\n.p2align 8\n.type long,@function\nlong:\ntop:\n");
    for _ in 0..instruction_count / INSTRUCTIONS_PER_BRANCH {
        source += &format!(
            "v_cmp_lt_f32 vcc, 0, v{}\ns_and_saveexec_b64 s[0:1], vcc\ns_cbranch_execz 1f\n",
            random.u8(..200)
        );
        for _ in 4..INSTRUCTIONS_PER_BRANCH {
            source += &format!("v_fma_f32 v{}, v{}, v{}, 1.0\n", random.u8(..200), random.u8(..200), random.u8(..200));
        }
        source += "1: s_or_b64 exec, exec, s[0:1]\n";
    }
    source += "s_cbranch_scc1 done\ns_getpc_b64 s[2:3]\nhere:\ns_sub_u32 s2, s2, here - top\ns_subb_u32 s3, s3, 0\n\
               s_setpc_b64 s[2:3]\ndone: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel long\n\
               .amdhsa_next_free_vgpr 200\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n";
    let (assembly, object) = (directory.join("long.s"), directory.join("long.hsaco"));
    std::fs::write(&assembly, source)?;
    workspace::run_command(
        Command::new("clang-22")
            .args(["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx906"])
            .arg(assembly)
            .arg("-o")
            .arg(&object),
    )?;
    Ok(object)
}
