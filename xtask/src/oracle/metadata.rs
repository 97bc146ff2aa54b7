//! Compares regscope's metadata of every kernel in the real libraries with that from the vendors' tools.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::libraries::{AMD, CUOBJDUMP, CURAND, CUSPARSE};
use crate::workspace::{capture_stdout, get_release_binary};

pub fn run_oracle() -> Result<()> {
    for library in AMD {
        let objects = library.extract_code_objects()?;
        let expected: Vec<Vec<Value>> =
            objects.par_iter().map(|object| read_readelf_rows(object)).collect::<Result<_>>()?;
        let object_count = compare_kernels(&library.get_path()?, expected.concat())?;
        ensure!(object_count == objects.len(), "{}: {object_count} code objects, not {}", library.name, objects.len());
    }
    for library in [CURAND, CUSPARSE] {
        compare_kernels(&library.get_path()?, read_cuobjdump_rows(&library.get_path()?)?)?;
    }
    Ok(())
}

/// Compares the fields present in `expected`, and returns the number of code objects that regscope reports.
fn compare_kernels(path: &Path, expected: Vec<Value>) -> Result<usize> {
    let report =
        capture_stdout(Command::new(get_release_binary()?).arg("inspect").arg(path).args(["--format", "json"]))?;
    let report: Value = serde_json::from_str(&report)?;
    let fields: Vec<&String> = expected.first().and_then(Value::as_object).context("no kernels")?.keys().collect();
    let to_sorted_lines = |rows: &[Value]| {
        let format_row = |row: &Value| {
            let mut row = row.clone();
            row.sort_all_objects();
            fields.iter().map(|&field| format!("{field}={} ", row[field])).collect::<String>()
        };
        let mut lines: Vec<String> = rows.iter().map(format_row).collect();
        lines.sort();
        lines
    };
    let (actual, expected) =
        (to_sorted_lines(report["kernels"].as_array().context("no kernels")?), to_sorted_lines(&expected));
    ensure!(actual.len() == expected.len(), "{}: {} kernels, not {}", path.display(), actual.len(), expected.len());
    if let Some((actual, expected)) = actual.iter().zip(&expected).find(|(actual, expected)| actual != expected) {
        bail!("{} differs:\n  regscope: {actual}\n  oracle:   {expected}", path.display());
    }
    let (name, objects) = (path.file_name().unwrap_or_default().display(), &report["code_objects"]);
    println!("{name}: {objects} code objects, {} kernels, {} fields each: all equal", actual.len(), fields.len());
    Ok(objects.as_u64().unwrap_or(0) as usize)
}

/// The `llvm-readelf` metadata of each kernel in a plain code object, with regscope's JSON keys.
pub fn read_readelf_rows(object: &Path) -> Result<Vec<Value>> {
    let text = capture_stdout(Command::new("llvm-readelf-22").args(["--file-header", "--notes"]).arg(object))?;
    let flags = text.lines().find_map(|line| line.trim().strip_prefix("Flags:")).context("no flags")?;
    let flags: Vec<&str> = flags.split(',').map(str::trim).collect();
    let mut features: Vec<&str> = flags.iter().copied().filter(|flag| flag.ends_with(['+', '-'])).collect();
    features.sort_unstable();
    let mut rows = Vec::new();
    for note in text.split("---\n").skip(1) {
        let options = serde_saphyr::options! { budget: None, strict_booleans: true };
        let document: Value = serde_saphyr::from_str_with_options(note.split("\n...").next().unwrap_or(note), options)?;
        let list_kernels = |key: &str| document[key].as_array().into_iter().flatten();
        // For a target newer than llvm-readelf, the name is available only from the metadata.
        let metadata_arch =
            document["amdhsa.target"].as_str().and_then(|target| target[target.find("gfx")?..].split(':').next());
        let arch = flags.iter().copied().find(|flag| flag.starts_with("gfx")).or(metadata_arch);
        for mut row in
            list_kernels("amdhsa.kernels").map(convert_metadata).chain(list_kernels("Kernels").map(convert_v2_metadata))
        {
            row["arch"] = arch.into();
            row["features"] = features.join(":").into();
            rows.push(row);
        }
    }
    Ok(rows)
}

fn convert_metadata(kernel: &Value) -> Value {
    let argument = |argument: &Value| {
        let names = ["name", "offset", "size", "type_name", "value_type", "pointee_align"].map(|name| (name, name));
        let fields = names.into_iter().chain([("kind", "value_kind")]).filter_map(|(json_key, metadata_key)| {
            Some((json_key.to_owned(), argument.get(format!(".{metadata_key}"))?.clone()))
        });
        Value::Object(fields.collect())
    };
    json!({
        "symbol": kernel[".symbol"].as_str().and_then(|symbol| symbol.strip_suffix(".kd")),
        "vgprs": kernel[".vgpr_count"],
        "agprs": kernel[".agpr_count"],
        "sgprs": kernel[".sgpr_count"],
        "vgpr_spills": kernel[".vgpr_spill_count"],
        "sgpr_spills": kernel[".sgpr_spill_count"],
        "scratch_bytes": kernel[".private_segment_fixed_size"],
        "dynamic_stack": kernel[".uses_dynamic_stack"],
        "lds_bytes": kernel[".group_segment_fixed_size"],
        "wave_size": kernel[".wavefront_size"],
        "max_block": kernel[".max_flat_workgroup_size"],
        "required_block": kernel[".reqd_workgroup_size"],
        "kernarg_bytes": kernel[".kernarg_segment_size"],
        "args": kernel[".args"].as_array().into_iter().flatten().map(argument).collect::<Vec<_>>(),
    })
}

fn convert_v2_metadata(kernel: &Value) -> Value {
    let props = &kernel["CodeProps"];
    json!({
        "symbol": kernel["Name"],
        "vgprs": props["NumVGPRs"],
        "sgprs": props["NumSGPRs"],
        "vgpr_spills": props["NumSpilledVGPRs"].as_u64().unwrap_or(0),
        "scratch_bytes": props["PrivateSegmentFixedSize"],
        "lds_bytes": props["GroupSegmentFixedSize"],
        "wave_size": props["WavefrontSize"],
        "max_block": props["MaxFlatWorkGroupSize"],
    })
}

/// The `cuobjdump -res-usage` values of each function in a fat binary or host binary.
pub fn read_cuobjdump_rows(path: &Path) -> Result<Vec<Value>> {
    let text = capture_stdout(Command::new(CUOBJDUMP.get_path()?).arg("-res-usage").arg(path))?;
    let (mut rows, mut arch, mut symbol) = (Vec::new(), "", "");
    for line in text.lines().map(str::trim) {
        arch = line.strip_prefix("arch = ").unwrap_or(arch);
        symbol = line.strip_prefix("Function ").map_or(symbol, |rest| rest.trim_end_matches(':'));
        if line.starts_with("REG:") {
            let parse_field = |name: &str| {
                line.split(' ').find_map(|parse_field| parse_field.strip_prefix(name)?.parse::<u32>().ok())
            };
            let sm: u32 = arch.trim_matches(|c: char| !c.is_ascii_digit()).parse()?;
            // From sm_90 on, SHARED includes 1,024 bytes reserved by the system.
            let shared = parse_field("SHARED:").map(|bytes| bytes.saturating_sub(if sm >= 90 { 1024 } else { 0 }));
            rows.push(json!({"arch": arch, "symbol": symbol, "vgprs": parse_field("REG:"), "scratch_bytes": parse_field("STACK:"), "lds_bytes": shared}));
        }
    }
    Ok(rows)
}
