//! The variables and constants that a kernel refers to, as lines of its listing.

use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use regscope_analysis::{CodeObject, Relocation, Segment, Symbol, SymbolKind, demangle};

use crate::error::Result;

const BYTES_PER_LINE: usize = 32;
const POINTER_BYTES: u64 = 8;

/// A function or data object that code can reference by address.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ImageItem {
    /// A name that is identical in every build of the source.
    pub label: String,
    pub address: u64,
    pub size: u64,
    pub is_function: bool,
}

/// An AMDGPU code object's memory image.
pub struct MemoryImage<'a> {
    /// The symbols with a nonzero size, sorted by address.
    symbols: Vec<Symbol<'a>>,
    /// Sorted by address.
    relocations: Vec<Relocation<'a>>,
    segments: Vec<Segment<'a>>,
    /// The name and address range of each loaded section.
    sections: Vec<(String, std::ops::Range<u64>)>,
}

impl<'a> MemoryImage<'a> {
    pub fn new(object: &CodeObject<'a>) -> Result<Self> {
        let (mut symbols, mut relocations) = (object.read_symbols()?, object.read_relocations()?);
        symbols.retain(|symbol| symbol.size > 0 && symbol.kind != SymbolKind::Label);
        symbols.sort_by_key(|symbol| (symbol.address, symbol.name));
        relocations.sort_by_key(|relocation| relocation.address);
        let file = object::File::parse(object.as_bytes())?;
        let sections = file.sections().filter(|section| section.address() > 0).map(|section| {
            (
                section.name().unwrap_or_default().to_owned(),
                section.address()..section.address().saturating_add(section.size()),
            )
        });
        Ok(Self { symbols, relocations, segments: object.read_segments()?, sections: sections.collect() })
    }

    /// Returns a layout-independent label for `address`, and the item that contains it.
    pub fn resolve_address(&self, address: u64) -> (String, Option<ImageItem>) {
        let Some((section_name, section)) = self.sections.iter().find(|(_, range)| range.contains(&address)) else {
            return ("<address>".to_owned(), None);
        };
        // An entry of the global offset table resolves to its relocation's target.
        if let ([relocation], ".got") = (self.get_relocations(address, 1), section_name.as_str()) {
            return self.resolve_relocation(relocation);
        }
        let next_index = self.symbols.partition_point(|symbol| symbol.address <= address);
        let previous = self.symbols[..next_index].last();
        let previous_end = previous.map_or(0, |symbol| symbol.address.saturating_add(symbol.size));
        let item = match previous.filter(|_| address < previous_end) {
            Some(&Symbol { name, address, size, kind }) => {
                ImageItem { label: get_stable_name(name), address, size, is_function: kind == SymbolKind::Function }
            }
            // Local tables and strings have no symbols, so the range between two symbols is treated as one item.
            None => {
                let start = previous_end.max(section.start);
                let end = self.symbols.get(next_index).map_or(section.end, |next| next.address.min(section.end));
                let bytes = self.get_bytes(start, end - start);
                let padding = bytes.iter().take_while(|&&byte| byte == 0).count() as u64;
                let start = (start + padding)
                    .min(self.get_relocations(start, end - start).first().map_or(end, |first| first.address));
                ImageItem { label: section_name.clone(), address: start, size: end - start, is_function: false }
            }
        };
        let text = match address.wrapping_sub(item.address).cast_signed() {
            0 => format!("<{}>", item.label),
            offset => format!("<{}{offset:+}>", item.label),
        };
        (text, Some(item))
    }

    /// Returns the listing lines for the initial value of `item`, and the items that it points to.
    pub fn list_contents(&self, item: &ImageItem) -> (Vec<String>, Vec<ImageItem>) {
        let mut bytes = self.get_bytes(item.address, item.size).to_vec();
        let (mut pointer_lines, mut targets) = (Vec::new(), Vec::new());
        for relocation in self.get_relocations(item.address, item.size) {
            let offset = relocation.address - item.address;
            bytes.iter_mut().skip(offset as usize).take(POINTER_BYTES as usize).for_each(|byte| *byte = 0);
            let (text, target) = self.resolve_relocation(relocation);
            pointer_lines.push(format!("{}+{offset}: {text}", item.label));
            targets.extend(target);
        }
        (format_bytes(&item.label, &bytes).chain(pointer_lines).collect(), targets)
    }

    fn resolve_relocation(&self, relocation: &Relocation) -> (String, Option<ImageItem>) {
        let is_defined = relocation.symbol_address.is_some() || relocation.symbol_name.is_empty();
        let address = relocation
            .symbol_address
            .filter(|_| !relocation.symbol_name.is_empty())
            .unwrap_or(0)
            .wrapping_add_signed(relocation.addend);
        let is_got_entry = self.sections.iter().any(|(name, range)| name == ".got" && range.contains(&address));
        if is_defined && !is_got_entry {
            self.resolve_address(address)
        } else {
            (format!("<{}>", get_stable_name(relocation.symbol_name)), None)
        }
    }

    fn get_relocations(&self, address: u64, size: u64) -> &[Relocation<'a>] {
        let [start, end] = [address, address.saturating_add(size)]
            .map(|limit| self.relocations.partition_point(|relocation| relocation.address < limit));
        &self.relocations[start..end]
    }

    /// Returns up to `size` bytes at `address`, excluding the zero-filled part of a segment that the file does not
    /// store.
    fn get_bytes(&self, address: u64, size: u64) -> &'a [u8] {
        let get_segment_tail = |segment: &Segment<'a>| {
            segment
                .data
                .get(usize::try_from(address.checked_sub(segment.address)?).ok()?..)
                .filter(|rest| !rest.is_empty())
        };
        let rest = self.segments.iter().find_map(get_segment_tail).unwrap_or_default();
        &rest[..rest.len().min(size as usize)]
    }
}

/// Lists every initialized variable of `cubin`. Its code is not decoded, so the subset that a kernel reads is unknown.
pub fn list_cubin_data(cubin: &object::File, kernel_symbol: &str) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    // Compiler-generated constants.
    for section in cubin.sections().filter(|section| {
        section
            .name()
            .is_ok_and(|name| name == ".nv.constant2" || name.strip_prefix(".nv.constant2.") == Some(kernel_symbol))
    }) {
        lines.extend(format_bytes("constants", section.data()?));
    }
    let mut variables = Vec::new();
    for symbol in cubin.symbols().filter(|symbol| symbol.size() > 0) {
        let Some(section) = symbol.section_index().and_then(|index| cubin.section_by_index(index).ok()) else {
            continue;
        };
        if matches!(section.name()?, ".nv.constant3" | ".nv.global.init")
            && section.kind() != SectionKind::UninitializedData
        {
            variables.push((
                get_stable_name(symbol.name()?),
                section.data_range(symbol.address(), symbol.size())?.unwrap_or_default(),
            ));
        }
    }
    variables.retain(|(name, _)| !name.starts_with("__regscope_") && !name.contains("nv_name_expr"));
    variables.sort();
    lines.extend(variables.iter().flat_map(|(name, bytes)| format_bytes(name, bytes)));
    Ok(lines)
}

/// Formats one line per chunk of `BYTES_PER_LINE` bytes, omitting trailing zeros so that padding does not affect the
/// listing.
fn format_bytes<'a>(label: &'a str, bytes: &'a [u8]) -> impl Iterator<Item = String> + 'a {
    bytes.chunks(BYTES_PER_LINE).enumerate().filter_map(move |(index, chunk)| {
        let used = &chunk[..=chunk.iter().rposition(|&byte| byte != 0)?];
        let words =
            used.chunks(4).map(|word| word.iter().rev().fold(0_u32, |value, &byte| value << 8 | u32::from(byte)));
        Some(words.fold(format!("{label}+{}:", index * BYTES_PER_LINE), |line, word| format!("{line} {word:#010x}")))
    })
}

/// Demangles `symbol` without the suffix that identifies its translation unit.
fn get_stable_name(symbol: &str) -> String {
    demangle([".intern.", ".static."].iter().fold(symbol, |name, suffix| name.split(suffix).next().unwrap_or(name)))
}
