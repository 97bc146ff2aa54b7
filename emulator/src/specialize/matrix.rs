//! Executes a matrix product: unpacks the three source matrices, accumulates along K with one fused multiply-add per
//! product, and packs the result.

use std::cell::Cell;
use std::thread::LocalKey;

use crate::ir::{Element, Matrix, MatrixProduct};
use crate::lanes::MAX_LANES;
use crate::number::narrow::{from_bf16, from_f16, to_bf16, to_f16};
use crate::step::Step;
use crate::wave::Wave;

/// The unpacked elements of A, B and C. They are reused by all products on a thread, to avoid allocation.
type Buffers<T> = Cell<[Vec<T>; 3]>;

thread_local! {
    static F32_BUFFERS: Buffers<f32> = Cell::default();
    static F64_BUFFERS: Buffers<f64> = Cell::default();
}

pub fn bind_product(product: MatrixProduct) -> Step {
    match product.matrices[3].element {
        Element::F64 | Element::Integer { .. } => bind_with_accumulator(product, &F64_BUFFERS),
        _ => bind_with_accumulator(product, &F32_BUFFERS),
    }
}

fn bind_with_accumulator<T: Accumulator>(product: MatrixProduct, buffer_key: &'static LocalKey<Buffers<T>>) -> Step {
    let MatrixProduct { shape, matrices, clamp } = product;
    Step::new_vectorized(
        #[inline(always)]
        move |wave, _| {
            let mut buffers = buffer_key.take();
            for (matrix, values) in matrices.iter().zip(&mut buffers) {
                matrix.unpack_elements(wave, values);
            }
            let [a, b, sums] = &mut buffers;
            match shape.m {
                4 => accumulate_products::<T, 4>(a, b, sums, shape.k),
                16 => accumulate_products::<T, 16>(a, b, sums, shape.k),
                _ => accumulate_products::<T, 32>(a, b, sums, shape.k),
            }
            matrices[3].pack_elements(wave, sums, clamp);
            buffer_key.set(buffers);
            Ok(())
        },
    )
}

impl Matrix {
    #[inline(always)]
    fn unpack_elements<T: Accumulator>(&self, wave: &Wave, values: &mut Vec<T>) {
        let rows = &wave.rows[usize::from(self.first_row.0)..];
        let read_bits = |position: u32| {
            let (lane, bit) = (position as usize % MAX_LANES, position as usize / MAX_LANES);
            rows[bit / 32].0[lane] >> (bit % 32)
        };
        let positions = self.positions.iter().copied();
        values.clear();
        match self.element {
            Element::F64 => values.extend(positions.map(|position| {
                T::from_f64(f64::from_bits(
                    u64::from(read_bits(position)) | u64::from(read_bits(position + 32 * 64)) << 32,
                ))
            })),
            Element::F32 => values.extend(positions.map(|position| T::from_f32(f32::from_bits(read_bits(position))))),
            Element::F16 => values.extend(positions.map(|position| T::from_f32(from_f16(read_bits(position))))),
            Element::BF16 => values.extend(positions.map(|position| T::from_f32(from_bf16(read_bits(position))))),
            Element::Mini(format) if format.bits == 6 => values.extend(positions.map(|position| {
                let (low, low_bit_count) = (read_bits(position), 32 - position / MAX_LANES as u32 % 32);
                T::from_f32(format.decode_bits(if low_bit_count < 6 {
                    low | read_bits(position + low_bit_count * MAX_LANES as u32) << low_bit_count
                } else {
                    low
                }))
            })),
            Element::Mini(format) => {
                values.extend(positions.map(|position| T::from_f32(format.decode_bits(read_bits(position)))))
            }
            Element::Integer { bits, signed } => {
                let mask = if signed { -1 } else { (1 << bits) - 1 };
                values.extend(positions.map(|position| {
                    T::from_f64(((read_bits(position) << (32 - bits)) as i32 >> (32 - bits) & mask).into())
                }));
            }
        }
        if self.negate {
            values.iter_mut().for_each(|value| *value = T::from_f64(-(*value).into()));
        }
    }

    #[inline(always)]
    fn pack_elements<T: Accumulator>(&self, wave: &mut Wave, values: &[T], clamp: bool) {
        let rows = &mut wave.rows[usize::from(self.first_row.0)..];
        for (&position, &value) in self.positions.iter().zip(values) {
            let (lane, bit, value) = (position as usize % MAX_LANES, position as usize / MAX_LANES, value.into());
            let word = &mut rows[bit / 32].0[lane];
            let insert_half = |half: u32| *word & !(0xffff << (bit % 32)) | half << (bit % 32);
            *word = match self.element {
                Element::F16 => insert_half(to_f16(value as f32)),
                Element::BF16 => insert_half(to_bf16(value as f32)),
                Element::Integer { .. } if clamp => value as i32 as u32,
                Element::Integer { .. } => value as i64 as u32,
                Element::F64 => value.to_bits() as u32,
                Element::F32 | Element::Mini(_) => (value as f32).to_bits(),
            };
            if let Element::F64 = self.element {
                rows[bit / 32 + 1].0[lane] = (value.to_bits() >> 32) as u32;
            }
        }
    }
}

/// The accumulator type. `f64` also implements the integer forms, whose sums it represents exactly.
trait Accumulator: Copy + Into<f64> + 'static {
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn fma(self, b: Self, c: Self) -> Self;
}

macro_rules! impl_accumulator {
    ($($type:ty),*) => {$(
        impl Accumulator for $type {
            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn fma(self, b: Self, c: Self) -> Self {
                self.mul_add(b, c)
            }
        }
    )*};
}

impl_accumulator!(f32, f64);

#[inline(always)]
fn accumulate_products<T: Accumulator, const M: usize>(a: &[T], b: &[T], sums: &mut [T], k: usize) {
    for (row, (sums, a)) in sums.as_chunks_mut::<M>().0.iter_mut().zip(a.chunks_exact(k)).enumerate() {
        let mut totals = *sums;
        for (&a, b) in a.iter().zip(&b.as_chunks::<M>().0[row / M * k..]) {
            for column in 0..M {
                totals[column] = a.fma(b[column], totals[column]);
            }
        }
        *sums = totals;
    }
}
