//! The kernels and specs that are embedded in the binary.

use std::path::Path;

use include_dir::{Dir, include_dir};
use rayon::prelude::*;
use regscope_analysis::toml_file::TomlFile;
use regscope_launch::Spec;
use regscope_rtc::Source;

use crate::error::Result;

static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

const SHARED_HEADER: &str = "portable.h";

fn get_file_text(path: &Path) -> &'static str {
    KERNELS
        .get_file(path)
        .and_then(|file| file.contents_utf8())
        .expect("the suite references only embedded UTF-8 files")
}

pub fn load_specs() -> Result<Vec<Spec>> {
    let paths = KERNELS.files().map(|file| file.path()).filter(|path| path.extension() == Some("toml".as_ref()));
    let files: Vec<TomlFile> =
        paths.map(|path| TomlFile { path: path.into(), text: get_file_text(path).into() }).collect();
    Ok(files.par_iter().map(Spec::from_toml).collect::<Result<_, _>>()?)
}

/// An in-memory source cannot include another, so `SHARED_HEADER` is inlined to replace the `#include` on line 1.
pub fn load_source(path: &Path) -> Source {
    let header = get_file_text(SHARED_HEADER.as_ref()).replace("#pragma once", "");
    let name = path.display().to_string();
    let inlined_header = format!("#line 1 \"{SHARED_HEADER}\"\n{header}#line 1 \"{name}\"\n");
    Source::Text { text: get_file_text(path).replace(&format!("#include \"{SHARED_HEADER}\""), &inlined_header), name }
}
