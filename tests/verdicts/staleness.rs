//! Cached builds and displayed source text match the current files.

use std::fs;
use std::time::Duration;

use crate::create_directory;

#[test]
fn header_that_shadows_another_is_a_cache_miss() {
    for (include, flags, shadow) in [
        ("#include CONFIG", "'-DCONFIG=<config.h>'", "a/config.h"),
        ("#include CONFIG", "'-DCONFIG=\"config.h\"'", "src/config.h"),
        ("", "-- -include config.h", "a/config.h"),
        ("", "-- -include config.h", "config.h"),
    ] {
        let source = format!("{include}\n__global__ void __launch_bounds__(BOUND) k() {{}}");
        let directory = create_directory(&[("src/k.hip", &source), ("b/config.h", "#define BOUND 64")]);
        // A build is not cached if an input's modification time is as recent as the compile's start.
        std::thread::sleep(Duration::from_millis(20));
        let run_compile = || {
            directory
                .run_command(&format!("compile src/k.hip --arch gfx942 --with rtc,offline -Ia -Ib -o out {flags}"))
                .assert_exit_code(0)
        };
        run_compile();
        run_compile().assert_stdout_contains("2 from the cache");
        directory.write_file(shadow, "#define BOUND 128");
        run_compile();
        let kernels = directory.run_command("out --format json").get_rows("kernels");
        assert!(kernels.iter().all(|kernel| kernel["max_block"] == 128), "{flags} with {shadow}");
    }
}

const SOURCE: &str = "extern \"C\" __global__ void k(float* y) {\n    y[threadIdx.x] *= y[64];\n}\n";

#[test]
fn source_modified_after_the_build_is_not_shown() {
    let directory = create_directory(&[("k.hip", SOURCE)]);
    directory.run_command("compile k.hip --arch gfx942 -o out -- -gline-tables-only").assert_exit_code(0);
    directory.write_file("k.hip", SOURCE.replace('\n', "\r\n"));
    assert_eq!(
        directory.run_command("pressure out --kernel k").assert_exit_code(0).assert_stdout_contains("*= y[64]").stderr,
        ""
    );
    directory.write_file("k.hip", format!("// A new line.\n{SOURCE}"));
    assert!(
        !directory
            .run_command("pressure out --kernel k")
            .assert_exit_code(0)
            .assert_stderr_contains("has changed since")
            .stdout
            .contains("*= y[64]")
    );
}

#[test]
fn build_with_debug_info_is_reproducible() {
    let directory = create_directory(&[("k.hip", SOURCE)]);
    // Two variants share a precompiled header.
    for (output, sweep) in [("a", "N=1"), ("b", "N=1"), ("c", "N=1,2")] {
        directory.run_command(&format!("compile k.hip --arch gfx942 --with rtc,offline --no-cache --sweep {sweep} -o {output} -- -gline-tables-only")).assert_exit_code(0);
    }
    for compiler in ["rtc", "offline"] {
        let objects = ["a", "b", "c"]
            .map(|output| fs::read(directory.get_path(&format!("{output}/k.gfx942.{compiler}.N=1.hsaco"))).unwrap());
        assert!(objects[0] == objects[1], "{compiler}");
        assert!(objects.iter().all(|object| !String::from_utf8_lossy(object).contains("/worker-")), "{compiler}");
    }
}
