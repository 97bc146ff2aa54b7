//! The compile cache and the precompiled header never change the compiler's output.

mod common;

use std::fs;
use std::process::Command;

use regscope_oracles::plain_hiprtc;

use common::{CommandOutput, TempDirectory};

/// A regscope command with a private cache in `directory`.
fn create_private_cache_command(directory: &TempDirectory) -> Command {
    let mut command = common::create_command();
    command.current_dir(directory.get_path("")).env("REGSCOPE_CACHE_DIR", directory.get_path("cache"));
    command
}

#[test]
fn machine_code_matches_plain_hiprtc_for_all_flags() {
    let directory = TempDirectory::new();
    let plain_program = plain_hiprtc::build_program(&directory.get_path(""));
    directory.write_file("other.hip", "__global__ void other() {}");
    directory.write_file(
        "probe.hip",
        "#ifndef TILE
        #define TILE 1
        #endif
        __global__ void probe(float* x, double* y) {
            x[threadIdx.x] = __shfl_xor(x[0], 1) / x[1] + sinf(x[2]) * warpSize + __popcll(__ballot(x[3] > 0)) * TILE;
            unsafeAtomicAdd(x + 4, __fdividef(x[5], x[6]));
            atomicAdd(y, __dadd_rn(y[1] * y[2], y[3]));
        #ifdef __CLANG_RDC__
            x[7] = 0;
        #endif
        #ifdef HIP_ENABLE_WARP_SYNC_BUILTINS
            x[8] = __shfl_sync(~0ull, x[8], 2);
        #endif
        }",
    );
    // The cases share a cache, so it holds precompiled headers for other flags, which must not be reused.
    let cases: [(&str, &[&str]); 8] = [
        ("gfx942,gfx1100", &[]),
        ("gfx1100", &["-mwavefrontsize64"]),
        ("gfx1100", &["-DTILE=5"]),
        ("gfx942", &["-DHIP_ENABLE_WARP_SYNC_BUILTINS"]),
        ("gfx942", &["-ffast-math", "-munsafe-fp-atomics"]),
        ("gfx942", &["-O1", "-std=c++17"]),
        ("gfx942", &["-O0"]),
        ("gfx942", &["-ffp-contract=off", "-mllvm", "-amdgpu-function-calls=false"]),
    ];
    for (index, (architectures, flags)) in cases.into_iter().enumerate() {
        let [expected, actual] = ["plain", "actual"].map(|name| directory.get_path(&format!("{name}{index}")));
        fs::create_dir(&expected).unwrap();
        let mut oracle = Command::new(&plain_program);
        CommandOutput::from_command(
            oracle.arg(&expected).arg(architectures).arg(directory.get_path("probe.hip")).arg("--").args(flags),
        )
        .assert_exit_code(0);
        let arguments = ["compile", "other.hip", "probe.hip", "--arch", architectures, "-o"];
        CommandOutput::from_command(
            create_private_cache_command(&directory).args(arguments).arg(&actual).arg("--").args(flags),
        )
        .assert_exit_code(0);
        assert_eq!(plain_hiprtc::assert_same_code(&expected, &actual), architectures.split(',').count());
    }

    let entries = fs::read_dir(directory.get_path("cache"))
        .unwrap()
        .flat_map(|shard| fs::read_dir(shard.unwrap().path()).unwrap());
    let header_count = entries.filter(|entry| entry.as_ref().unwrap().metadata().unwrap().len() > 1 << 20).count();
    assert_eq!(header_count, 7, "one precompiled header per target and flags, but none for -DTILE or -O0");
}

/// Compiles `k.hip`. Returns the kernel's launch bound, and whether the build was a cache hit.
fn compile_and_get_bound(
    directory: &TempDirectory,
    compiler: &str,
    configure: impl FnOnce(&mut Command) -> &mut Command,
) -> (u64, bool) {
    let mut compile = create_private_cache_command(directory);
    compile
        .args(["compile", "k.hip", "--arch", "gfx942", "--with", compiler, "-I", "first", "-I", "second", "-o", "out"]);
    let object = CommandOutput::from_command(configure(compile.args(["--format", "json"])))
        .assert_exit_code(0)
        .get_rows("objects")
        .remove(0);
    let kernels =
        directory.run_regscope(["inspect", object["file"].as_str().unwrap(), "--format", "json"]).get_rows("kernels");
    (kernels[0]["max_block"].as_u64().unwrap(), object["cached"] == true)
}

fn create_project() -> TempDirectory {
    let directory = TempDirectory::new();
    directory.write_file(
        "k.hip",
        "#include <hip/hip_runtime.h>\n#include <bound.h>\n__global__ void __launch_bounds__(BOUND) k() {}",
    );
    directory.write_file(
        "second/bound.h",
        "#define NAME \"waves.h\"\n#include NAME\n#ifndef BOUND\n#define BOUND (64 * WAVES)\n#endif",
    );
    directory.write_file("second/waves.h", "#define WAVES 1");
    directory
}

#[test]
fn changed_header_invalidates_the_cache() {
    for compiler in ["rtc", "offline"] {
        let directory = create_project();
        let recompile = || compile_and_get_bound(&directory, compiler, |command| command);
        assert_eq!([recompile(), recompile()], [(64, false), (64, true)]);
        directory.write_file("second/waves.h", "#define WAVES 2");
        assert_eq!(recompile(), (128, false));
        directory.write_file("first/bound.h", "#define BOUND 192");
        assert_eq!(recompile(), (192, false), "a new header earlier on the include path shadows the old one");
    }
}

#[test]
fn changed_flag_or_environment_variable_invalidates_the_cache() {
    let directory = create_project();
    assert_eq!(compile_and_get_bound(&directory, "rtc", |command| command), (64, false));
    assert_eq!(compile_and_get_bound(&directory, "rtc", |command| command.arg("-DBOUND=128")), (128, false));
    for (variable, value) in [("HIPRTC_COMPILE_OPTIONS_APPEND", 192), ("HIPRTC_COMPILE_OPTIONS_APPEND", 256)] {
        assert_eq!(
            compile_and_get_bound(&directory, "rtc", |command| command.env(variable, format!("-DBOUND={value}"))),
            (value, false)
        );
    }
    assert_eq!(compile_and_get_bound(&directory, "rtc", |command| command.arg("--no-cache")), (64, false));
    assert_eq!(compile_and_get_bound(&directory, "rtc", |command| command), (64, true));
    CommandOutput::from_command(create_private_cache_command(&directory).args(["doctor", "--clear-cache"]))
        .assert_exit_code(0);
    assert_eq!(compile_and_get_bound(&directory, "rtc", |command| command), (64, false));
}

#[test]
fn precompiled_header_is_usable_in_a_later_run() {
    let directory = create_project();
    let arguments =
        ["compile", "k.hip", "--arch", "gfx942", "-I", "second", "--sweep", "BOUND=128,256", "-o", "earlier"];
    CommandOutput::from_command(create_private_cache_command(&directory).args(arguments)).assert_exit_code(0);
    let recompile = || compile_and_get_bound(&directory, "rtc", |command| command);
    assert_eq!([recompile(), recompile()], [(64, false), (64, true)]);
}
