#[global_allocator]
static ALLOCATOR: regscope::cli::Allocator = regscope::cli::Allocator;

fn main() -> std::process::ExitCode {
    regscope::cli::main()
}
