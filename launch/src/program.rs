//! The machine code of a launch, with lookup of kernels and variables by name.

use std::collections::BTreeMap;

use itertools::Itertools;
use regscope_analysis::{
    CodeObject, Kernel, Problem, ReadError, SymbolKind, demangle, parse_kernels, strip_literal_types, strip_parameters,
};

const MAX_LISTED_KERNELS: usize = 10;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LookupError {
    #[error("{0}")]
    UnreadableKernels(Problem),
    #[error(transparent)]
    UnreadableSymbols(#[from] ReadError),
    #[error("the code contains no kernels; if `{name}` is a template, specify an instance such as `{name}<float>`")]
    NoKernels { name: String },
    #[error("there is no kernel `{name}`; set `kernel` to one of:{}", format_candidates(candidates))]
    KernelNotFound { name: String, candidates: Vec<String> },
    #[error("`{name}` is ambiguous; set `kernel` to one of:{}", format_candidates(candidates))]
    AmbiguousKernel { name: String, candidates: Vec<String> },
    #[error("the code has no `__device__` or `__constant__` variable `{name}`")]
    VariableNotFound { name: String },
}

fn format_candidates(candidates: &[String]) -> String {
    candidates.iter().take(MAX_LISTED_KERNELS).map(|name| format!("\n  {name}")).collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    /// A plain ELF file: an AMDGPU code object or a cubin.
    pub code: &'a [u8],
    /// The symbol of each template instance, as reported by the compiler. A spec's spelling of an instance may differ
    /// from the demangler's.
    pub symbols: &'a BTreeMap<String, String>,
}

impl<'a> Program<'a> {
    /// Wraps precompiled code, for which there is no instance-to-symbol map.
    pub fn from_code(code: &'a [u8]) -> Self {
        static NO_SYMBOLS: BTreeMap<String, String> = BTreeMap::new();
        Self { code, symbols: &NO_SYMBOLS }
    }

    /// Finds the kernel whose symbol or demangled name is `name`. Namespaces and the parameter list are optional.
    pub fn find_kernel(&self, name: &str) -> Result<Kernel, LookupError> {
        let kernels = parse_kernels("the code object", self.code).map_err(LookupError::UnreadableKernels)?;
        let query = self.symbols.get(name).map_or(name, String::as_str);
        let ranked =
            kernels.iter().filter_map(|kernel| Some((rank_match(query, &kernel.name, &kernel.symbol)?, kernel)));
        let best_matches = ranked.min_set_by_key(|&(rank, _)| rank);
        let name = name.to_owned();
        match best_matches[..] {
            [(_, kernel)] => Ok(kernel.clone()),
            [] if kernels.is_empty() => Err(LookupError::NoKernels { name }),
            [] => {
                let candidates = kernels.iter().map(|kernel| kernel.name.to_string()).collect();
                Err(LookupError::KernelNotFound { name, candidates })
            }
            _ => {
                let candidates = best_matches.iter().map(|(_, kernel)| kernel.name.to_string()).collect();
                Err(LookupError::AmbiguousKernel { name, candidates })
            }
        }
    }

    /// Returns the symbol of the variable `name`. For a cubin, returns `name` for the driver to resolve.
    pub(crate) fn find_variable(&self, name: &str) -> Result<String, LookupError> {
        let Ok(object) = CodeObject::parse(self.code) else { return Ok(name.into()) };
        let symbols = object.read_symbols()?;
        let variables = symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Data);
        let ranked =
            variables.filter_map(|symbol| Some((rank_match(name, &demangle(symbol.name), symbol.name)?, symbol.name)));
        ranked.min().map(|(_, symbol)| symbol.into()).ok_or_else(|| LookupError::VariableNotFound { name: name.into() })
    }
}

/// Returns 0 if `query` matches `name` or `symbol` exactly, and 1 if it matches without namespaces.
fn rank_match(query: &str, name: &str, symbol: &str) -> Option<u8> {
    let [query, name, plain] = [query, name, &strip_literal_types(name)].map(|text| text.replace(' ', ""));
    let spellings = [&name, strip_parameters(&name), &plain, strip_parameters(&plain)];
    if query == symbol || spellings.contains(&&*query) {
        return Some(0);
    }
    spellings
        .iter()
        .any(|spelling| spelling.strip_suffix(&query).is_some_and(|scope| scope.ends_with("::")))
        .then_some(1)
}
