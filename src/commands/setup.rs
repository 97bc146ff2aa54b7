//! The arguments of `regscope setup`.

use anyhow::Result;
use regscope_workflows::{Context, ExitStatus};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  regscope setup\n  regscope setup --cuda")]
pub struct Args {
    /// Install NVRTC and nvcc 13.0, under NVIDIA's licence, instead of hiprtc and clang
    #[arg(long)]
    cuda: bool,

    /// Reinstall the toolchain, even if it is already installed
    #[arg(long)]
    force: bool,

    /// The conda channel: conda-forge, or the URL of a mirror of it
    #[arg(long, default_value = "conda-forge")]
    channel: String,
}

#[cfg(feature = "setup")]
pub fn run_command(args: Args, context: &Context) -> Result<ExitStatus> {
    use regscope_analysis::Vendor;
    use regscope_rtc::Platform;
    use regscope_workflows::setup::{SetupOptions, SetupReport, install_toolchain};

    use crate::output;

    let vendor = if args.cuda { Vendor::Nvidia } else { Vendor::Amd };
    let options =
        SetupOptions { vendor, force: args.force, channel: args.channel, progress: indicatif::MultiProgress::new() };
    let SetupReport { link, was_installed, toolchain, preferred_root } = install_toolchain(context, &options)?;
    let tools =
        toolchain.rtc.iter().chain(&toolchain.offline).map(|tool| format!("{} {}", tool.kind, tool.get_version()));
    let (tools, link) = (tools.collect::<Vec<_>>().join(" and "), link.display());
    let state = if was_installed { "already installed" } else { "installed" };
    output::write_stdout(|writer| writeln!(writer, "{tools} are {state} in {link}"))?;
    if let Some(root) = preferred_root {
        let (root, option) = (root.display(), Platform::from_vendor(vendor).toolchain_option);
        output::print_note(format_args!(
            "the toolchain in {root} takes precedence; to use this one, add {option} {link}"
        ));
    }
    Ok(ExitStatus::Success)
}

#[cfg(not(feature = "setup"))]
pub fn run_command(_: Args, _: &Context) -> Result<ExitStatus> {
    anyhow::bail!("`setup` is disabled in this build; build regscope with its default features, or use --rocm")
}
