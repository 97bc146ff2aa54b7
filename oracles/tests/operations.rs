//! Compares the emulator's results, on every instruction set, with those of the same source compiled for the host.

use regscope_oracles::differential::{BUILDS, Build, TOPICS, TestProgram, Topic, random};

fn assert_matches_host(body: &str, builds: &[Build]) {
    let program = TestProgram::new(body).unwrap_or_else(|error| panic!("{error:#}"));
    let compare = |&build: &Build| program.compare_with_host(build, &program.compile_for_device(build)?, None);
    let differences: String =
        builds.iter().filter_map(|build| compare(build).err()).map(|error| format!("{error:#}\n")).collect();
    assert!(differences.is_empty(), "{differences}");
}

fn find_topic(name: &str) -> &'static Topic {
    TOPICS.iter().find(|topic| topic.name == name).unwrap()
}

macro_rules! define_topic_tests {
    ($($test:ident: $topic:literal,)*) => {$(
        #[test]
        fn $test() {
            let Topic { body, builds, .. } = find_topic($topic);
            assert_matches_host(body, builds);
        }
    )*};
}

define_topic_tests! {
    integers_match_host: "integers",
    floats_match_host: "floats",
    halves_match_host: "halves",
    instructions_match_host: "instructions",
    lane_operations_match_host: "lanes",
    memory_accesses_match_host: "memory",
    matrices_match_host: "matrices",
    denormals_match_host: "denormals",
}

#[test]
fn unoptimized_code_matches_host() {
    assert_matches_host(find_topic("integers").body, &[Build("gfx90a", &["-O0"]), Build("gfx1201", &["-O0"])]);
}

#[test]
fn one_random_kernel_per_target_matches_host() {
    for (seed, build) in (0..).zip(BUILDS) {
        assert_matches_host(&random::generate_kernel(seed), &[build]);
    }
}
