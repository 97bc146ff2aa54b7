//! Demangling of C++ symbols.

use std::fmt;

/// Sufficient for the nested templates of CUTLASS and Composable Kernel, without overflowing a thread's stack.
const MAX_TEMPLATE_DEPTH: u32 = 400;
/// With back-references, a short symbol can demangle to a name of exponential length.
const MAX_NAME_BYTES: usize = 1 << 20;

/// The C++ name of `symbol`, without its return type. A symbol that is not mangled is returned unchanged.
pub fn demangle(symbol: &str) -> String {
    struct BoundedWriter(String);
    impl fmt::Write for BoundedWriter {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > MAX_NAME_BYTES { Err(fmt::Error) } else { Ok(()) }
        }
    }
    let try_demangle = || {
        // A bare `f` or `i` is a valid mangled type, and here the name of an `extern "C"` kernel.
        symbol.starts_with("_Z").then_some(())?;
        // Compilers mark internal kernels with a suffix such as `.intern.<hash of the file>`.
        let mangled = symbol.split('.').next()?;
        let parse_options = cpp_demangle::ParseOptions::default().recursion_limit(MAX_TEMPLATE_DEPTH);
        let print_options = cpp_demangle::DemangleOptions::new().no_return_type().recursion_limit(MAX_TEMPLATE_DEPTH);
        let parsed = cpp_demangle::Symbol::new_with_options(mangled, &parse_options).ok()?;
        let mut name = BoundedWriter(String::with_capacity(2 * symbol.len()));
        parsed.structured_demangle(&mut name, &print_options).ok()?;
        Some(name.0)
    };
    try_demangle().unwrap_or_else(|| symbol.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangled_names_match_llvm_cxxfilt() {
        for (symbol, name) in [
            ("_Z4gemmIfEvPKT_PS0_", "gemm<float>(float const*, float*)"),
            ("_Z5scalePDF16_i", "scale(_Float16*, int)"),
            ("_ZN12_GLOBAL__N_14fillEPi.intern.5d2c1a", "(anonymous namespace)::fill(int*)"),
            ("f", "f"),
            ("_Znot_mangled", "_Znot_mangled"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }
}
