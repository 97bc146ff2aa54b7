//! NumPy's `.npy` files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use half::f16;
use npyz::{AutoSerialize, DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::{AllocationError, Array, ElementType};

/// The magic bytes at the start of a `.npy` file.
pub const MAGIC: &[u8; 6] = b"\x93NUMPY";

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct NpyError {
    pub path: PathBuf,
    pub cause: NpyErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub enum NpyErrorKind {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}; expected one array, as written by `numpy.save`")]
    InvalidHeader(io::Error),
    #[error("its type {dtype} is not an integer or float type; convert it with `astype`")]
    UnsupportedType { dtype: String },
    #[error("it is too short for its shape {shape:?}")]
    Truncated { shape: Vec<u64> },
    #[error(transparent)]
    Allocation(#[from] AllocationError),
}

/// Reads an array of any byte order and layout into C order. NumPy has no bf16 type, so two raw bytes (the `ml_dtypes`
/// representation) are read as bf16.
pub fn read_array(path: &Path) -> Result<Array, NpyError> {
    read_file(path).map_err(|cause| NpyError { path: path.to_owned(), cause })
}

fn read_file(path: &Path) -> Result<Array, NpyErrorKind> {
    let mut file = File::open(path)?;
    let header = NpyHeader::from_reader(&mut file).map_err(NpyErrorKind::InvalidHeader)?;
    let (element, is_big_endian) =
        parse_dtype(&header.dtype()).ok_or_else(|| NpyErrorKind::UnsupportedType { dtype: header.dtype().descr() })?;
    let truncation_error = || NpyErrorKind::Truncated { shape: header.shape().to_vec() };
    let size = file.metadata()?.len();
    if header.len().saturating_mul(element.get_size() as u64) > size {
        return Err(truncation_error());
    }
    let mut array = Array::new_zeroed(element, header.shape().iter().map(|&extent| extent as usize).collect())?;
    array.modify_bytes(|bytes| file.read_exact(bytes)).map_err(|_| truncation_error())?;
    if is_big_endian {
        array.modify_bytes(|bytes| bytes.chunks_exact_mut(element.get_size()).for_each(<[u8]>::reverse));
    }
    if header.order() == Order::Fortran {
        array.bytes = to_c_order(&array, header.strides()).into();
    }
    Ok(array)
}

fn parse_dtype(dtype: &DType) -> Option<(ElementType, bool)> {
    let DType::Plain(plain) = dtype else { return None };
    let bits = plain.size_field().checked_mul(8)?;
    let element = match plain.type_char() {
        TypeChar::Bool => ElementType::Bool,
        TypeChar::RawData if bits == 16 => ElementType::Bf16,
        kind @ (TypeChar::Int | TypeChar::Uint | TypeChar::Float) => {
            ElementType::from_name(&format!("{}{bits}", kind.to_str()))?
        }
        _ => return None,
    };
    Some((element, plain.endianness() == Endianness::Big))
}

/// Reorders the elements of `stored`, whose layout is `strides`, into C order.
fn to_c_order(stored: &Array, strides: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(stored.bytes.len());
    for index in 0..stored.len() {
        let axes = stored.shape.iter().zip(strides).rev();
        let (_, source_index) = axes.fold((index, 0), |(rest, source_index), (extent, &stride)| {
            (rest / extent, source_index + rest % extent * stride as usize)
        });
        bytes.extend_from_slice(stored.get_element_bytes(source_index));
    }
    bytes
}

/// Serializes `array` as a `.npy` file, bit-exactly. bf16 is widened to f32, which NumPy can read.
pub fn encode_array(array: &Array) -> io::Result<Vec<u8>> {
    fn encode_as<T: AutoSerialize, const N: usize>(array: &Array, from_bytes: fn([u8; N]) -> T) -> io::Result<Vec<u8>> {
        let shape: Vec<u64> = array.shape.iter().map(|&extent| extent as u64).collect();
        let mut file = Vec::new();
        let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(&mut file).begin_nd()?;
        writer.extend(array.bytes.as_chunks::<N>().0.iter().copied().map(from_bytes))?;
        writer.finish()?;
        Ok(file)
    }
    match array.element_type {
        ElementType::Bool => encode_as(array, |[byte]| byte != 0),
        ElementType::I8 => encode_as(array, i8::from_le_bytes),
        ElementType::I16 => encode_as(array, i16::from_le_bytes),
        ElementType::I32 => encode_as(array, i32::from_le_bytes),
        ElementType::I64 => encode_as(array, i64::from_le_bytes),
        ElementType::U8 => encode_as(array, u8::from_le_bytes),
        ElementType::U16 => encode_as(array, u16::from_le_bytes),
        ElementType::U32 => encode_as(array, u32::from_le_bytes),
        ElementType::U64 => encode_as(array, u64::from_le_bytes),
        ElementType::F16 => encode_as(array, f16::from_le_bytes),
        ElementType::Bf16 => encode_as(array, |[low, high]| f32::from_le_bytes([0, 0, low, high])),
        ElementType::F32 => encode_as(array, f32::from_le_bytes),
        ElementType::F64 => encode_as(array, f64::from_le_bytes),
    }
}
