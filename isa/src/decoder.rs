//! Decodes bytes into instructions, for one processor and wave size.

use std::sync::OnceLock;

use crate::form_index::{Candidate, FormIndex};
use crate::table::{Encoding, INSTRUCTIONS, PROCESSORS, WAVE32, WAVE64, Words};
use crate::{Instruction, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
    Gfx1250,
}

#[derive(Debug, thiserror::Error)]
#[error("the instruction set of {0} is not known to this version of regscope")]
pub struct UnknownProcessor(pub String);

struct InstructionSet {
    index: FormIndex,
    second_halves: FormIndex,
}

impl PartialEq for InstructionSet {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for InstructionSet {}

/// Two decoders are equal if they decode all code identically.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Decoder {
    instruction_set: &'static InstructionSet,
    pub(crate) generation: Generation,
    /// The width of a lane mask in 32-bit words.
    pub(crate) mask_dwords: u8,
    /// gfx942 and gfx950 use different names for the cache policy bits.
    pub(crate) is_gfx94x: bool,
    /// Whether the 16-bit channels of an image are packed two per register.
    pub(crate) has_packed_d16: bool,
}

impl Decoder {
    /// `processor` is a name such as `gfx942` or `gfx11-generic`. The first decoder for an instruction set builds its
    /// lookup table; later decoders share it.
    pub fn new(processor: &str, wave_size: u32) -> Result<Self, UnknownProcessor> {
        static SETS: [[OnceLock<InstructionSet>; 2]; 64] = [const { [const { OnceLock::new() }; 2] }; 64];

        // LLVM has removed these early names of gfx942, but libraries built for them still exist.
        let name = if matches!(processor, "gfx940" | "gfx941") { "gfx942" } else { processor };
        let processor_entry = PROCESSORS.iter().find(|(processor_entry, ..)| *processor_entry == name);
        let &(_, generation, set) = processor_entry.ok_or_else(|| UnknownProcessor(processor.to_owned()))?;
        let is_wave32 = wave_size == 32;
        let required_bits = set | if is_wave32 { WAVE32 } else { WAVE64 };
        let set = SETS[set.trailing_zeros() as usize][usize::from(is_wave32)].get_or_init(|| {
            let (second_halves, first_halves): (Vec<_>, Vec<_>) = iter_candidates(required_bits)
                .partition(|candidate| candidate.row.form.get_layout().encoding == Encoding::VopdSecond);
            InstructionSet { index: FormIndex::new(&first_halves), second_halves: FormIndex::new(&second_halves) }
        });
        let is_gfx94x = matches!(name, "gfx942" | "gfx950" | "gfx9-4-generic");
        let packs_d16 = generation > Generation::Gfx8 || name == "gfx810";
        Ok(Self {
            instruction_set: set,
            generation,
            mask_dwords: if is_wave32 { 1 } else { 2 },
            is_gfx94x,
            has_packed_d16: packs_d16,
        })
    }

    /// The processor names that [`Decoder::new`] accepts.
    pub fn list_processors() -> impl Iterator<Item = &'static str> {
        PROCESSORS.iter().map(|&(name, ..)| name)
    }

    pub fn get_generation(&self) -> Generation {
        self.generation
    }

    pub fn is_wave64(&self) -> bool {
        self.mask_dwords == 2
    }

    /// For each form of each instruction, the mask of its fixed bits and their values.
    pub fn iter_forms(&self) -> impl Iterator<Item = (u128, u128)> + use<> {
        let candidates = self
            .instruction_set
            .index
            .get_candidates()
            .iter()
            .chain(self.instruction_set.second_halves.get_candidates());
        candidates.map(|candidate| (candidate.mask, candidate.pattern))
    }

    /// The instruction at the start of `code`; `None` if it is truncated or invalid.
    #[inline(always)]
    pub fn decode_instruction(&self, code: &[u8]) -> Option<Instruction> {
        let mut bytes = [0; size_of::<Words>()];
        match code.first_chunk() {
            Some(chunk) => bytes = *chunk,
            None => bytes[..code.len()].copy_from_slice(code),
        }
        let (words, _) = bytes.as_chunks();
        let words: Words = std::array::from_fn(|index| u32::from_le_bytes(words[index]));
        let bits = u128::from_le_bytes(*bytes.first_chunk()?);

        for first in self.instruction_set.index.find_matches(bits) {
            let second = match first.row.form.get_layout().encoding {
                Encoding::Vopd => match self.instruction_set.second_halves.find_matches(bits).next() {
                    None => continue,
                    Some(second) => Some(second.row),
                },
                _ => None,
            };
            let instruction = Instruction::new(*self, words, first.row, second);
            if instruction.is_some_and(|instruction| instruction.get_size() <= code.len()) {
                return instruction;
            }
        }
        None
    }

    /// Every instruction of `code` with its byte offset. `None` represents four bytes that do not decode.
    pub fn decode_instructions<'a>(
        &self,
        code: &'a [u8],
    ) -> impl Iterator<Item = (usize, Option<Instruction>)> + use<'a> {
        let (decoder, mut offset, mut banks) = (*self, 0, VgprBanks::default());
        std::iter::from_fn(move || {
            let rest = code.get(offset..).filter(|rest| !rest.is_empty())?;
            let instruction = decoder.decode_instruction(rest).map(|instruction| banks.apply_banks(instruction));
            let start = offset;
            offset += instruction.as_ref().map_or(4, Instruction::get_size);
            Some((start, instruction))
        })
    }
}

/// The forms of the entries that have all of `required_bits`: an instruction set and a wave size.
fn iter_candidates(required_bits: u64) -> impl Iterator<Item = Candidate> {
    let entries = (0..).zip(INSTRUCTIONS).filter(move |(_, entry)| entry.processors & required_bits == required_bits);
    entries.flat_map(|(entry_index, entry)| {
        entry.get_forms().iter().map(move |&form| Candidate::new(entry_index, entry, form))
    })
}

/// The operand of the last `s_set_vgpr_msb` on gfx1250, which selects a bank of 256 VGPRs for each operand position.
///
/// It is tracked in address order. That equals execution order, since compilers restore bank zero before they branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VgprBanks(pub u8);

impl VgprBanks {
    /// Returns `instruction` with the current banks, and updates the banks if it is `s_set_vgpr_msb`.
    #[inline]
    pub fn apply_banks(&mut self, instruction: Instruction) -> Instruction {
        let banks = self.0;
        if instruction.get_op() == Op::S_SET_VGPR_MSB {
            self.0 = instruction.get_modifiers().simm16 as u8;
        }
        instruction.with_banks(banks)
    }
}
