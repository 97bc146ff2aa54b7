//! Validates a spec's arguments against a kernel's parameters. Arguments are not converted, so they must match in
//! count, size and kind, and in type wherever the symbol or the metadata has one.

use regscope_analysis::Kernel;

use crate::data::ElementType;

use crate::signature::{self, ParameterType};
use crate::spec::{Argument, ArgumentKind};

/// Maximum size of the packed arguments: over eight times the limit of HIP and CUDA.
pub const MAX_ARGUMENT_BYTES: usize = 1 << 18;

#[derive(Debug, thiserror::Error)]
pub enum ArgumentError {
    #[error("`{kernel}` takes {parameter_count} argument(s), but the spec has {argument_count}")]
    Count { kernel: String, parameter_count: usize, argument_count: usize },
    #[error("{mismatch}, but `{}` takes {}; arguments are not converted", mismatch.kernel, mismatch.parameter_type)]
    Type { mismatch: Box<ArgumentMismatch> },
    #[error(
        "{mismatch} of {argument_size} bytes, but `{}` takes {} of {parameter_size} bytes",
        mismatch.kernel,
        mismatch.parameter_type
    )]
    Size { mismatch: Box<ArgumentMismatch>, argument_size: usize, parameter_size: usize },
    #[error("the arguments of `{kernel}` exceed the limit of {MAX_ARGUMENT_BYTES} bytes")]
    TooLarge { kernel: String },
}

/// An argument, and the parameter that it does not match.
#[derive(Debug, thiserror::Error)]
#[error("argument {}, `{name}`, is {kind}", index + 1)]
pub struct ArgumentMismatch {
    kernel: String,
    index: usize,
    name: String,
    kind: ArgumentKind,
    parameter_type: String,
}

/// An explicit kernel parameter: its metadata entry and its declared type.
pub struct Parameter<'a> {
    pub metadata: &'a regscope_analysis::Argument,
    pub declared_type: Option<ParameterType<'a>>,
}

pub fn list_parameters(kernel: &Kernel) -> Vec<Parameter<'_>> {
    let explicit: Vec<_> = kernel.args.iter().filter(|argument| !argument.is_hidden()).collect();
    // An empty struct is in the symbol and not in the metadata.
    let types = signature::split_parameters(&kernel.name).filter(|types| types.len() == explicit.len());
    let parameters = explicit.into_iter().enumerate().map(|(index, metadata)| {
        let text = types.as_ref().map(|types| types[index]).or(metadata.type_name.as_deref());
        Parameter { metadata, declared_type: text.map(ParameterType::from_text) }
    });
    parameters.collect()
}

impl Parameter<'_> {
    /// Returns `None` for an `extern "C"` kernel in a cubin, which has no type information.
    pub fn is_pointer(&self) -> Option<bool> {
        let is_pointer_in_metadata = self.metadata.kind.as_deref().map(|kind| kind == "global_buffer");
        is_pointer_in_metadata.max(self.declared_type.as_ref().map(|declared| declared.is_pointer))
    }

    /// The accepted element types. Empty if every type is accepted.
    pub fn get_element_types(&self) -> Vec<ElementType> {
        match &self.declared_type {
            Some(declared) => declared.elements.to_vec(),
            None => self.metadata.value_type.as_deref().and_then(ElementType::from_name).into_iter().collect(),
        }
    }

    fn accepts_kind(&self, kind: ArgumentKind) -> bool {
        let has_element_type =
            |element| self.get_element_types().is_empty() || self.get_element_types().contains(&element);

        match kind {
            ArgumentKind::Buffer(element) => self.is_pointer() != Some(false) && has_element_type(element),
            ArgumentKind::Null => self.is_pointer() != Some(false),
            ArgumentKind::Scalar(element) | ArgumentKind::Vector(element) => {
                self.is_pointer() != Some(true) && has_element_type(element)
            }
            // A struct of one pointer is a `global_buffer` in the metadata, so only the declared type identifies it.
            ArgumentKind::Struct => self.declared_type.as_ref().is_none_or(|declared| {
                !declared.is_pointer && (declared.elements.is_empty() || declared.lane_count > 1)
            }),
        }
    }

    fn describe_type(&self) -> String {
        match (&self.declared_type, self.is_pointer(), self.get_element_types().first()) {
            (Some(declared), ..) => format!("`{}`", declared.text),
            (_, Some(true), Some(element)) => format!("a pointer to {element}"),
            (_, Some(true), None) => "a pointer".into(),
            (_, _, Some(element)) => element.to_string(),
            _ => "a value".into(),
        }
    }
}

/// An argument, and its offset in the kernarg segment.
pub struct PlacedArgument<'a> {
    pub offset: usize,
    pub argument: &'a Argument,
}

pub fn match_arguments<'a>(
    arguments: &'a [Argument],
    kernel: &Kernel,
) -> Result<Vec<PlacedArgument<'a>>, ArgumentError> {
    let parameters = list_parameters(kernel);
    if arguments.len() != parameters.len() {
        let (parameter_count, argument_count) = (parameters.len(), arguments.len());
        return Err(ArgumentError::Count { kernel: kernel.name.to_string(), parameter_count, argument_count });
    }
    let placed = arguments.iter().zip(&parameters).enumerate().map(|(index, (argument, parameter))| {
        let (offset, parameter_size) = (parameter.metadata.offset as usize, parameter.metadata.size as usize);
        let create_mismatch = || {
            let (name, kind, parameter_type) = (argument.name.clone(), argument.kind, parameter.describe_type());
            Box::new(ArgumentMismatch { kernel: kernel.name.to_string(), index, name, kind, parameter_type })
        };
        if !parameter.accepts_kind(argument.kind) {
            return Err(ArgumentError::Type { mismatch: create_mismatch() });
        }
        let argument_size = argument.bytes.len();
        if argument_size != parameter_size {
            return Err(ArgumentError::Size { mismatch: create_mismatch(), argument_size, parameter_size });
        }
        if offset + parameter_size > MAX_ARGUMENT_BYTES {
            return Err(ArgumentError::TooLarge { kernel: kernel.name.to_string() });
        }
        Ok(PlacedArgument { offset, argument })
    });
    placed.collect()
}
