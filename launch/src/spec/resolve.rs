//! Resolves a spec's entries to arguments and buffers.
//!
//! Structs are flattened to their leaves. Numeric literals are evaluated first, then the other leaves in file order,
//! each with the earlier ones in scope. Expected values are evaluated last, with all leaves in scope.

use std::path::Path;

use toml::Spanned;

use super::contents::EvaluationContext;
use super::error::{EntryError, SpecError};
use super::file::{Entry, NegativeControl, SpecFile, Value};
use super::{Argument, ArgumentKind, Buffer, Check, Pointer};
use crate::data::Array;

use crate::expr::{Binding, Deadline};

const POINTER_SIZE: usize = 8;
pub const MAX_ENTRIES: usize = 4096;
pub const MAX_ALIGN: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Table {
    Arg,
    Global,
    Host,
}

struct Leaf<'a> {
    name: String,
    table: Table,
    entry: &'a Spanned<Entry>,
    /// `None` until it is evaluated.
    array: Option<Array>,
}

/// The structure of an argument. `Leaf` contains an index into the list of leaves.
enum Tree {
    Leaf(usize),
    Null,
    Struct(Vec<Member>),
}

struct Member {
    name: String,
    tree: Tree,
    align: Option<usize>,
}

/// Lists the name and the entry of each scalar, buffer and array, without evaluating them.
pub fn list_entries(file: &SpecFile) -> Result<Vec<(String, &Spanned<Entry>)>, SpecError> {
    Ok(flatten_tables(file)?.1.into_iter().map(|leaf| (leaf.name, leaf.entry)).collect())
}

fn flatten_tables(file: &SpecFile) -> Result<(Vec<Member>, Vec<Leaf<'_>>), SpecError> {
    let mut leaves = Vec::new();
    let members = flatten_entries(&file.arg, Table::Arg, "", &mut leaves)?;
    flatten_entries(&file.global, Table::Global, "", &mut leaves)?;
    flatten_entries(&file.host, Table::Host, "", &mut leaves)?;
    Ok((members, leaves))
}

pub fn resolve_entries(
    file: &SpecFile,
    directory: &Path,
    deadline: Deadline,
) -> Result<(Vec<Argument>, Vec<Buffer>), SpecError> {
    let (members, mut leaves) = flatten_tables(file)?;

    let mut order: Vec<usize> = (0..leaves.len()).collect();
    order.sort_by_key(|&index| {
        let entry = leaves[index].entry;
        (!matches!(entry.get_ref().value, Some(Value::Number(_))), entry.span().start)
    });
    for index in order {
        let array = create_context(&leaves, directory, deadline)
            .compute_initial_values(leaves[index].entry.get_ref(), index as u64);
        leaves[index].array = Some(array.map_err(|cause| leaves[index].create_error(cause))?);
    }

    let context = create_context(&leaves, directory, deadline);
    let checks = leaves
        .iter()
        .map(|leaf| leaf.build_checks(&context, file.expect_mismatch).map_err(|cause| leaf.create_error(cause)));
    let checks: Vec<_> = checks.collect::<Result<_, _>>()?;
    let arguments = members.iter().map(|member| lay_out_argument(member, &leaves).0).collect();
    let buffers = leaves.into_iter().zip(checks).filter(|(leaf, _)| leaf.is_buffer()).map(|(leaf, checks)| Buffer {
        is_global: leaf.table == Table::Global,
        is_poisoned: !leaf.has_values(),
        initial: leaf.array.expect("every leaf is evaluated"),
        name: leaf.name,
        checks,
    });
    Ok((arguments, buffers.collect()))
}

fn flatten_entries<'a>(
    entries: &'a [Spanned<Entry>],
    table: Table,
    prefix: &str,
    leaves: &mut Vec<Leaf<'a>>,
) -> Result<Vec<Member>, SpecError> {
    let members = entries.iter().enumerate().map(|(entry_index, spanned)| {
        let entry = spanned.get_ref();
        let name = format!("{prefix}{}", entry.name.clone().unwrap_or_else(|| format!("arg{entry_index}")));
        let leaf = Leaf { name: name.clone(), table, entry: spanned, array: None };
        if leaves.len() >= MAX_ENTRIES {
            return Err(leaf.create_error(EntryError::TooManyEntries));
        }
        if leaves.iter().any(|other| other.name == name) {
            return Err(leaf.create_error(EntryError::DuplicateName));
        }
        validate_entry(entry, table).map_err(|cause| leaf.create_error(cause))?;
        let tree = if entry.null {
            Tree::Null
        } else if entry.field.is_empty() {
            leaves.push(leaf);
            Tree::Leaf(leaves.len() - 1)
        } else {
            Tree::Struct(flatten_entries(&entry.field, table, &format!("{name}."), leaves)?)
        };
        Ok(Member { name, tree, align: entry.align })
    });
    members.collect()
}

/// Rejects keys that conflict with each other or do not apply to `table`.
fn validate_entry(entry: &Entry, table: Table) -> Result<(), EntryError> {
    let keys = [
        ("null", entry.null),
        ("field", !entry.field.is_empty()),
        ("value", entry.value.is_some()),
        ("file", entry.file.is_some()),
        ("type", entry.element.is_some()),
        ("len", entry.len.is_some()),
        ("shape", entry.shape.is_some()),
        ("fill", entry.fill.is_some()),
        ("expect", entry.expect.is_some()),
        ("expect_mismatch", entry.expect_mismatch.is_some()),
        ("save", entry.save.is_some()),
    ];
    let present_keys: Vec<&str> = keys.into_iter().filter_map(|(key, is_present)| is_present.then_some(key)).collect();
    let (&first, others) = present_keys.split_first().ok_or(EntryError::MissingSize)?;
    let conflict = others.iter().find(|&&key| match first {
        "null" | "field" => true,
        "value" if table == Table::Global => ["file", "len", "shape", "fill"].contains(&key),
        "value" => key != "type",
        "file" => key == "fill",
        _ => false,
    });
    if let Some(key) = conflict {
        return Err(EntryError::ConflictingKeys(first, key));
    }
    let invalid_keys: &[&str] = match table {
        Table::Arg => &[],
        Table::Global => &["null", "field"],
        Table::Host => &["null", "field", "expect", "expect_mismatch", "save"],
    };
    if let Some(key) = present_keys.iter().find(|key| invalid_keys.contains(key)) {
        return Err(EntryError::ArgumentOnlyKey(key));
    }
    if table != Table::Arg && !present_keys.iter().any(|key| ["value", "fill", "file"].contains(key)) {
        return Err(EntryError::MissingValues);
    }
    if entry.align.is_some_and(|align| !align.is_power_of_two() || align > MAX_ALIGN) {
        return Err(EntryError::InvalidAlignment);
    }
    Ok(())
}

fn create_context<'a>(leaves: &'a [Leaf], directory: &'a Path, deadline: Deadline) -> EvaluationContext<'a> {
    let bindings = leaves.iter().filter_map(|leaf| {
        let binding = match leaf.array.as_ref()? {
            _ if !leaf.has_values() => Binding::Poisoned,
            array if array.shape.is_empty() => Binding::Scalar(array.get(0)),
            array => Binding::Array(array),
        };
        Some((leaf.name.as_str(), binding))
    });
    EvaluationContext { directory, scope: bindings.collect(), deadline }
}

impl Leaf<'_> {
    fn create_error(&self, cause: EntryError) -> SpecError {
        SpecError { offset: self.entry.span().start, name: self.name.clone(), cause: Box::new(cause) }
    }

    fn get_array(&self) -> &Array {
        self.array.as_ref().expect("every leaf is evaluated")
    }

    fn is_buffer(&self) -> bool {
        self.table == Table::Global || (self.table == Table::Arg && self.entry.get_ref().value.is_none())
    }

    fn has_values(&self) -> bool {
        let entry = self.entry.get_ref();
        entry.value.is_some() || entry.file.is_some() || entry.fill.is_some()
    }

    fn build_checks(&self, context: &EvaluationContext, all_are_controls: bool) -> Result<Vec<Check>, EntryError> {
        let entry = self.entry.get_ref();
        if entry.expect.is_none() && matches!(entry.expect_mismatch, Some(NegativeControl::Flag(true))) {
            return Err(EntryError::MissingExpect);
        }
        let expectations = entry.iter_expectations(all_are_controls);
        expectations.map(|(expect, is_control)| context.build_check(expect, self.get_array(), is_control)).collect()
    }
}

/// Lays out `member` by C's rules. Returns the argument and its alignment.
fn lay_out_argument(member: &Member, leaves: &[Leaf]) -> (Argument, usize) {
    let (mut bytes, mut pointers, mut align) = (vec![0; POINTER_SIZE], Vec::new(), POINTER_SIZE);
    let kind = match &member.tree {
        Tree::Null => ArgumentKind::Null,
        &Tree::Leaf(index) if leaves[index].is_buffer() => {
            let buffer_index = leaves[..index].iter().filter(|leaf| leaf.is_buffer()).count();
            pointers.push(Pointer { offset: 0, buffer_index });
            ArgumentKind::Buffer(leaves[index].get_array().element_type)
        }
        &Tree::Leaf(index) => {
            let array = leaves[index].get_array();
            (bytes, align) = (array.bytes.to_vec(), array.element_type.get_size());
            if array.shape.is_empty() {
                ArgumentKind::Scalar(array.element_type)
            } else {
                ArgumentKind::Vector(array.element_type)
            }
        }
        Tree::Struct(fields) => {
            (bytes, align) = (Vec::new(), member.align.unwrap_or(1));
            for field in fields {
                let (field, field_align) = lay_out_argument(field, leaves);
                let offset = bytes.len().next_multiple_of(field_align);
                bytes.resize(offset, 0);
                bytes.extend(&field.bytes);
                pointers.extend(
                    field.pointers.iter().map(|pointer| Pointer { offset: offset + pointer.offset, ..*pointer }),
                );
                align = align.max(field_align);
            }
            bytes.resize(bytes.len().next_multiple_of(align), 0);
            ArgumentKind::Struct
        }
    };
    (Argument { name: member.name.clone(), kind, bytes, pointers }, member.align.unwrap_or(align))
}
