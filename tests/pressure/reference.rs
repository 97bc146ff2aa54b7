//! Differential test of the liveness analysis against a naive reference, on seeded random programs.
//!
//! The generator records the registers that each instruction reads and writes, and where each construct deactivates and
//! reactivates lanes. The reference iterates per-instruction register sets over those records to a fixed point.

use std::collections::BTreeSet;

use regscope_analysis::pressure::{DetailLevel, PressureAnalyzer};
use regscope_analysis::{CodeObject, Kernel};
use regscope_isa::{Decoder, RegisterFile};

use crate::assembly::assemble_kernels;
use crate::common::TempDirectory;

type RegisterSet = BTreeSet<(RegisterFile, u16)>;

const VGPR_COUNT: u16 = 72;
const MAX_DEPTH: u16 = 4;
const VCC: u16 = 106;

#[derive(Default)]
struct GeneratedInstruction {
    text: String,
    reads: RegisterSet,
    writes: RegisterSet,
    /// The labels of the wave's branch targets, in addition to the fall-through successor.
    branch_targets: Vec<usize>,
    /// The labels at which a lane that is active here can next be active. `None` means the wave's successors.
    lane_successors: Option<Vec<usize>>,
    /// The labels at which the lanes that are inactive here are reactivated.
    reactivation_labels: Vec<usize>,
}

struct ProgramGenerator {
    random: fastrand::Rng,
    /// The number of SGPRs in a lane mask.
    mask_sgpr_count: u16,
    kernel_index: usize,
    instructions: Vec<GeneratedInstruction>,
    /// For each label, the index of the instruction that it precedes.
    labels: Vec<usize>,
    reactivation_labels: Vec<usize>,
}

fn build_register_range(file: RegisterFile, first: u16, count: u16) -> RegisterSet {
    (first..first + count).map(|index| (file, index)).collect()
}

impl ProgramGenerator {
    fn create_label(&mut self) -> usize {
        self.labels.push(0);
        self.labels.len() - 1
    }

    fn bind_label(&mut self, label: usize) {
        self.labels[label] = self.instructions.len();
    }

    /// Appends an instruction. In `text`, `$S` is the lane mask that starts at SGPR `mask`. `$B` (the type suffix),
    /// `$E` (EXEC) and `$V` (VCC) depend on the wave size.
    fn emit_instruction(
        &mut self,
        text: &str,
        mask: u16,
        reads: RegisterSet,
        writes: RegisterSet,
    ) -> &mut GeneratedInstruction {
        let replacements = match self.mask_sgpr_count {
            1 => [format!("s{mask}"), "b32".into(), "exec_lo".into(), "vcc_lo".into()],
            _ => [format!("s[{mask}:{}]", mask + 1), "b64".into(), "exec".into(), "vcc".into()],
        };
        let text = ["$S", "$B", "$E", "$V"]
            .iter()
            .zip(replacements)
            .fold(text.to_owned(), |text, (key, replacement)| text.replace(key, &replacement));
        self.instructions.push(GeneratedInstruction {
            text,
            reads,
            writes,
            reactivation_labels: self.reactivation_labels.clone(),
            ..GeneratedInstruction::default()
        });
        self.instructions.last_mut().unwrap()
    }

    fn emit_branch(&mut self, condition: &str, label: usize) -> &mut GeneratedInstruction {
        let instruction = self.emit_instruction(
            &format!("s_cbranch_{condition} .L{}_{label}", self.kernel_index),
            0,
            RegisterSet::new(),
            RegisterSet::new(),
        );
        instruction.branch_targets.push(label);
        instruction
    }

    /// Emits `s_cbranch_execz`. No lane is active if the branch is taken.
    fn emit_execz_branch(&mut self, label: usize) {
        let next = self.create_label();
        self.emit_branch("execz", label).lane_successors = Some(vec![next]);
        self.bind_label(next);
    }

    fn emit_straight_line_instruction(&mut self) {
        let [a, b, c] = [(); 3].map(|()| self.random.u16(0..VGPR_COUNT - 4));
        let [s, t] = [(); 2].map(|()| self.random.u16(30..50));
        let (v, sgpr) = (
            |first, count| build_register_range(RegisterFile::Vector, first, count),
            |index| build_register_range(RegisterFile::Scalar, index, 1),
        );
        let (text, reads, writes) = match self.random.u8(0..6) {
            0 => (format!("v_mov_b32 v{a}, s{s}"), sgpr(s), v(a, 1)),
            1 => (format!("v_xor_b32 v{a}, v{b}, v{c}"), &v(b, 1) | &v(c, 1), v(a, 1)),
            2 => (format!("v_fmac_f32 v{a}, v{b}, v{b}"), &v(a, 1) | &v(b, 1), v(a, 1)),
            3 => (format!("ds_read_b128 v[{a}:{}], v{b}", a + 3), v(b, 1), v(a, 4)),
            4 => (format!("ds_write_b64 v{a}, v[{b}:{}]", b + 1), &v(a, 1) | &v(b, 2), RegisterSet::new()),
            _ => (format!("s_add_u32 s{s}, s{t}, 1"), sgpr(t), sgpr(s)),
        };
        self.emit_instruction(&text, 0, reads, writes);
    }

    fn emit_compare(&mut self) -> RegisterSet {
        let (vgpr, vcc) =
            (self.random.u16(0..VGPR_COUNT), build_register_range(RegisterFile::Scalar, VCC, self.mask_sgpr_count));
        self.emit_instruction(
            &format!("v_cmp_lt_u32 $V, 3, v{vgpr}"),
            0,
            build_register_range(RegisterFile::Vector, vgpr, 1),
            vcc.clone(),
        );
        vcc
    }

    /// Emits random statements, with uniform forward and backward branches between them.
    fn emit_sequence(&mut self, depth: u16) {
        let labels: Vec<usize> = (0..self.random.usize(1..8)).map(|_| self.create_label()).collect();
        for &label in &labels {
            self.bind_label(label);
            match self.random.u8(0..if depth < MAX_DEPTH { 10 } else { 7 }) {
                0 => {
                    let target = labels[self.random.usize(..labels.len())];
                    self.emit_branch("scc1", target);
                }
                1..7 => (0..3).for_each(|_| self.emit_straight_line_instruction()),
                7 => self.emit_divergent_if(depth, false),
                8 => self.emit_divergent_if(depth, true),
                _ => self.emit_divergent_loop(depth),
            }
        }
    }

    fn emit_divergent_if(&mut self, depth: u16, has_else: bool) {
        let (index, vcc) = (10 + 2 * depth, self.emit_compare());
        let mask = build_register_range(RegisterFile::Scalar, index, self.mask_sgpr_count);
        let [then_label, invert_label, else_label, join, end] = [(); 5].map(|()| self.create_label());
        let first_reactivation = if has_else { else_label } else { end };
        self.emit_instruction("s_and_saveexec_$B $S, $V", index, vcc, mask.clone()).lane_successors =
            Some(vec![then_label, first_reactivation]);
        self.bind_label(then_label);
        self.reactivation_labels.push(first_reactivation);
        if has_else {
            self.emit_instruction("s_xor_$B $S, $E, $S", index, mask.clone(), mask.clone());
        }
        self.emit_execz_branch(if has_else { invert_label } else { join });
        self.emit_sequence(depth + 1);
        if has_else {
            self.bind_label(invert_label);
            if self.random.bool() {
                self.emit_instruction("s_andn2_saveexec_$B $S, $S", index, mask.clone(), mask.clone())
            } else {
                self.emit_instruction("s_or_saveexec_$B $S, $S", index, mask.clone(), mask.clone());
                self.emit_instruction("s_xor_$B $E, $E, $S", index, mask.clone(), RegisterSet::new())
            }
            .lane_successors = Some(vec![end]);
            self.bind_label(else_label);
            *self.reactivation_labels.last_mut().unwrap() = end;
            self.emit_execz_branch(join);
            self.emit_sequence(depth + 1);
        }
        self.bind_label(join);
        self.emit_exec_restore(index, end);
    }

    fn emit_divergent_loop(&mut self, depth: u16) {
        let index = 10 + 2 * depth;
        let mask = build_register_range(RegisterFile::Scalar, index, self.mask_sgpr_count);
        let [header, latch, end] = [(); 3].map(|()| self.create_label());
        self.emit_instruction("s_mov_$B $S, 0", index, RegisterSet::new(), mask.clone());
        self.bind_label(header);
        self.reactivation_labels.push(end);
        self.emit_sequence(depth + 1);
        let vcc = self.emit_compare();
        self.emit_instruction("s_or_$B $S, $V, $S", index, &vcc | &mask, mask.clone());
        self.emit_instruction("s_andn2_$B $E, $E, $S", index, mask, RegisterSet::new()).lane_successors =
            Some(vec![latch, end]);
        self.bind_label(latch);
        self.emit_branch("execnz", header).lane_successors = Some(vec![header]);
        self.emit_exec_restore(index, end);
    }

    fn emit_exec_restore(&mut self, index: u16, end: usize) {
        self.emit_instruction(
            "s_or_$B $E, $E, $S",
            index,
            build_register_range(RegisterFile::Scalar, index, self.mask_sgpr_count),
            RegisterSet::new(),
        );
        self.reactivation_labels.pop();
        self.bind_label(end);
    }

    fn format_assembly(&self) -> String {
        let get_labels_at =
            |instruction| (0..self.labels.len()).filter(move |&label| self.labels[label] == instruction);
        let format_line = |(index, instruction): (usize, &GeneratedInstruction)| {
            get_labels_at(index).map(|label| format!(".L{}_{label}: ", self.kernel_index)).collect::<String>()
                + &instruction.text
                + "\n"
        };
        self.instructions.iter().enumerate().map(format_line).collect()
    }

    /// The registers that are live before each instruction.
    fn compute_reference_liveness(&self) -> Vec<RegisterSet> {
        let count = self.instructions.len();
        let resolve_labels = |labels: &[usize]| labels.iter().map(|&label| self.labels[label]).collect::<Vec<_>>();
        let (mut live_in, mut written) = (vec![RegisterSet::new(); count], vec![RegisterSet::new(); count]);
        written[0] =
            &build_register_range(RegisterFile::Vector, 0, 3) | &build_register_range(RegisterFile::Scalar, 0, 37);
        loop {
            let previous = (live_in.clone(), written.clone());
            for index in (0..count).chain((0..count).rev()) {
                let instruction = &self.instructions[index];
                let wave_successors: Vec<usize> =
                    resolve_labels(&instruction.branch_targets).into_iter().chain((index + 1..count).take(1)).collect();
                let lane_successors =
                    instruction.lane_successors.as_deref().map_or(wave_successors.clone(), resolve_labels);
                let collect_live_in = |successors: &[usize], file| -> RegisterSet {
                    successors
                        .iter()
                        .flat_map(|&next| &live_in[next])
                        .filter(|register| register.0 == file)
                        .copied()
                        .collect()
                };
                let live_out = &collect_live_in(&wave_successors, RegisterFile::Scalar)
                    | &collect_live_in(&lane_successors, RegisterFile::Vector);
                live_in[index] = &(&live_out - &instruction.writes) | &instruction.reads;
                let written_out = &written[index] | &instruction.writes;
                wave_successors.iter().for_each(|&next| written[next].extend(&written_out));
            }
            if (&live_in, &written) == (&previous.0, &previous.1) {
                break;
            }
        }
        let compute_live_set = |(index, instruction): (usize, &GeneratedInstruction)| {
            let inactive_lane_registers = resolve_labels(&instruction.reactivation_labels)
                .into_iter()
                .flat_map(|reactivation| &live_in[reactivation])
                .filter(|register| register.0 == RegisterFile::Vector);
            &inactive_lane_registers.chain(&live_in[index]).copied().collect::<RegisterSet>() & &written[index]
        };
        self.instructions.iter().enumerate().map(compute_live_set).collect()
    }
}

#[test]
fn liveness_matches_the_reference_on_random_programs() {
    for (arch, wave_size) in [("gfx906", 64), ("gfx1030", 32)] {
        let generate_program = |kernel_index: usize| {
            let (random, mask_sgpr_count) =
                (fastrand::Rng::with_seed(kernel_index as u64 + 1000 * u64::from(wave_size)), wave_size / 32);
            let mut program = ProgramGenerator {
                random,
                mask_sgpr_count,
                kernel_index,
                instructions: Vec::new(),
                labels: Vec::new(),
                reactivation_labels: Vec::new(),
            };
            program.emit_sequence(0);
            program.emit_instruction("s_endpgm", 0, RegisterSet::new(), RegisterSet::new());
            program
        };
        let programs: Vec<ProgramGenerator> = (0..40).map(generate_program).collect();
        let bodies: Vec<String> = programs.iter().map(ProgramGenerator::format_assembly).collect();
        let bytes = std::fs::read(assemble_kernels(&TempDirectory::new(), arch, VGPR_COUNT.into(), &bodies)).unwrap();
        let object = CodeObject::parse(&bytes).unwrap();
        let (kernels, analyzer) = (Kernel::from_code_object(&object).unwrap(), PressureAnalyzer::new(&object));
        let decoder = Decoder::new(arch, wave_size.into()).unwrap();

        let summaries = analyzer.measure_kernels(&kernels, |_| DetailLevel::Summary);
        assert_eq!(summaries.len(), programs.len());
        for (((kernel, program), body), summary) in kernels.iter().zip(&programs).zip(&bodies).zip(summaries) {
            let (live, expected) =
                (analyzer.compute_live_registers(kernel).unwrap(), program.compute_reference_liveness());
            let handle = object.find_kernel(&kernel.symbol).unwrap();
            for (index, (offset, _)) in decoder.decode_instructions(object.get_kernel_code(handle).unwrap()).enumerate()
            {
                let actual: RegisterSet = live[&(handle.entry + offset as u64)]
                    .iter()
                    .map(|register| (register.file, register.index))
                    .collect();
                assert_eq!(actual, expected[index], "before instruction {index} on {arch}:\n{body}");
            }
            let get_peak =
                |file| expected.iter().map(|set| set.iter().filter(|register| register.0 == file).count() as u32).max();
            let (pressure, _) = summary.unwrap();
            assert_eq!(
                [Some(pressure.peak_live_vgprs), Some(pressure.peak_live_sgprs)],
                [RegisterFile::Vector, RegisterFile::Scalar].map(get_peak)
            );
        }
    }
}
