//! `regscope pressure` and its liveness analysis.

#[path = "../common/mod.rs"]
mod common;

mod assembly;
mod command;
mod dead_registers;
mod edge_cases;
mod explanations;
mod reference;
