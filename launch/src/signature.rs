//! Parses the parameter types in a kernel's demangled name.

use regscope_analysis::strip_parameters;

use crate::data::ElementType::{self, *};

#[derive(Debug, PartialEq)]
pub struct ParameterType<'a> {
    pub text: &'a str,
    pub is_pointer: bool,
    /// The element types that match the parameter or its pointee. Empty for `void`, a struct or an enum.
    pub elements: &'static [ElementType],
    /// The vector length: 4 for `float4`, and 1 for a non-vector type.
    pub lane_count: usize,
}

/// Splits the parameter list of `name(parameters)`. Returns `None` for an unmangled C name.
pub fn split_parameters(signature: &str) -> Option<Vec<&str>> {
    let list = signature[strip_parameters(signature).len()..].strip_prefix('(')?.strip_suffix(')')?;
    let mut start = 0;
    let ends = iter_top_level_chars(list).filter(|&(_, c)| c == ',').map(|(offset, _)| offset).chain([list.len()]);
    let parameters = ends.map(|end| list[std::mem::replace(&mut start, end + 1)..end].trim());
    Some(parameters.filter(|text| !text.is_empty()).collect())
}

/// Iterates over the characters at bracket depth 0, including the outermost opening brackets.
fn iter_top_level_chars(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0usize;
    text.char_indices().filter(move |&(_, c)| {
        let is_outside = depth == 0;
        depth = (depth + usize::from("(<[{".contains(c))).saturating_sub(")>]}".contains(c).into());
        is_outside
    })
}

impl<'a> ParameterType<'a> {
    pub fn from_text(text: &'a str) -> Self {
        let is_pointer_declarator = |&(offset, c): &(usize, char)| "*&".contains(c) || text[offset..].starts_with("(*");
        let declarators: Vec<usize> =
            iter_top_level_chars(text).filter(is_pointer_declarator).map(|(offset, _)| offset).collect();
        let base = &text[..declarators.first().copied().unwrap_or(text.len())];
        let (elements, lanes) = if declarators.len() > 1 { (&[U64][..], 1) } else { parse_base_type(base) };
        Self { text, is_pointer: !declarators.is_empty(), elements, lane_count: lanes }
    }
}

fn parse_base_type(base: &str) -> (&'static [ElementType], usize) {
    let parse_digits = |text: &str| text.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(1);
    if let Some((element, lanes)) = base.strip_prefix("HIP_vector_type<").and_then(|rest| rest.split_once(',')) {
        return (get_scalar_types(element), parse_digits(lanes));
    }
    let is_qualifier = |word: &&str| ["const", "volatile", "restrict"].contains(word) || word.starts_with("AS");
    let words = base.split_whitespace().filter(|word| !is_qualifier(word));
    let (vector, name): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with("__vector("));
    let name = name.join(" ");
    match get_scalar_types(&name) {
        // The names `float4`, `__half2` and `__nv_bfloat162` are the element type followed by the vector length.
        [] => {
            let stems = [16, 8, 4, 3, 2, 1]
                .map(|lanes| (name.strip_suffix(&lanes.to_string()).map_or(&[][..], get_scalar_types), lanes));
            stems.into_iter().find(|(elements, _)| !elements.is_empty()).unwrap_or((&[], 1))
        }
        elements => (elements, vector.first().map_or(1, |word| parse_digits(word))),
    }
}

fn get_scalar_types(name: &str) -> &'static [ElementType] {
    match name {
        "bool" => &[Bool, U8, I8],
        "char" => &[I8, U8],
        "signed char" => &[I8],
        "unsigned char" | "uchar" => &[U8],
        "short" => &[I16],
        "unsigned short" | "ushort" => &[U16],
        "int" => &[I32],
        "unsigned int" | "uint" => &[U32],
        "long" | "long long" | "longlong" => &[I64],
        "unsigned long" | "unsigned long long" | "ulong" | "ulonglong" => &[U64],
        "__half" | "half" | "_Float16" | "__fp16" => &[F16],
        "__hip_bfloat16" | "hip_bfloat16" | "__nv_bfloat16" | "__bf16" | "std::bfloat16_t" => &[Bf16],
        "float" => &[F32],
        "double" => &[F64],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_split_outside_brackets() {
        let signature = "(anonymous namespace)::k<P<int, 2>, (Mode)1>(P<int, 2>*, float (*) [4], int)";
        assert_eq!(split_parameters(signature).unwrap(), ["P<int, 2>*", "float (*) [4]", "int"]);
        assert_eq!(split_parameters("k()"), Some(vec![]));
        assert_eq!(split_parameters("plain"), None);
    }

    #[test]
    fn element_types_are_parsed_from_type_names() {
        for (text, is_pointer, elements, lanes) in [
            ("float const* restrict", true, &[F32][..], 1),
            ("unsigned long", false, &[U64], 1),
            ("HIP_vector_type<unsigned int, 4u> const*", true, &[U32], 4),
            ("int __vector(1024)*", true, &[I32], 1024),
            ("__half2*", true, &[F16], 2),
            ("__hip_bfloat16*", true, &[Bf16], 1),
            ("__nv_bfloat162", false, &[Bf16], 2),
            ("double (*) [8]", true, &[F64], 1),
            ("Span<float*>", false, &[], 1),
            ("void*", true, &[], 1),
        ] {
            assert_eq!(ParameterType::from_text(text), ParameterType { text, is_pointer, elements, lane_count: lanes });
        }
    }
}
