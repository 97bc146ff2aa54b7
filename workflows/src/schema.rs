//! `schema`: JSON Schemas, derived from the serialized types.

use regscope_analysis::diff::Diff;
use regscope_analysis::gate::Budget;
use regscope_analysis::json;
use regscope_launch::Spec;
use schemars::{JsonSchema, Schema};

use crate::{check, compare, compile, doctor, inspect, occupancy, pressure, run, targets, tune};

/// A file type, or the JSON output of a command.
#[derive(Debug, Clone, Copy)]
pub struct SchemaKind {
    pub name: &'static str,
    generate: fn() -> Schema,
}

impl SchemaKind {
    pub const ALL: [Self; 15] = [
        Self { name: "spec", generate: Spec::generate_schema },
        Self { name: "budget", generate: Budget::generate_schema },
        Self { name: "report", generate: json::generate_schema::<AnyReport> },
        Self { name: "inspect", generate: json::generate_schema::<inspect::InspectReport> },
        Self { name: "occupancy", generate: json::generate_schema::<occupancy::OccupancyReport> },
        Self { name: "compile", generate: json::generate_schema::<compile::CompileReport> },
        Self { name: "compare", generate: json::generate_schema::<compare::CompareReport> },
        Self { name: "run", generate: json::generate_schema::<run::RunReport> },
        Self { name: "verify", generate: json::generate_schema::<run::RunReport> },
        Self { name: "pressure", generate: json::generate_schema::<pressure::PressureReport> },
        Self { name: "diff", generate: json::generate_schema::<Diff> },
        Self { name: "check", generate: json::generate_schema::<check::CheckReport> },
        Self { name: "tune", generate: json::generate_schema::<tune::TuneReport> },
        Self { name: "targets", generate: json::generate_schema::<targets::TargetsReport> },
        Self { name: "doctor", generate: json::generate_schema::<doctor::DoctorReport> },
    ];

    pub fn generate_schema(self) -> Schema {
        let mut schema = (self.generate)();
        schema.insert("title".into(), format!("regscope {}", self.name).into());
        schema
    }
}

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, clippy::large_enum_variant, reason = "only its schema is used")]
enum AnyReport {
    Inspect(inspect::InspectReport),
    Occupancy(occupancy::OccupancyReport),
    Compile(compile::CompileReport),
    Compare(compare::CompareReport),
    Run(run::RunReport),
    Pressure(pressure::PressureReport),
    Diff(Diff),
    Check(check::CheckReport),
    Tune(tune::TuneReport),
    Targets(targets::TargetsReport),
    Doctor(doctor::DoctorReport),
}
