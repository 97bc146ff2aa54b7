//! Generates a random kernel body whose result is fully defined by C++ and IEEE 754.
//!
//! The body assigns random expressions to variables of every width, inside divergent branches and loops, and through a
//! private array. Integers are unsigned where they could overflow, and no NaN payload affects a result.
//!
//! `opaque` hides an operand from the optimizer where LLVM is known to miscompile the expression.

use fastrand::Rng;

const INTEGER_TYPES: [(&str, &str, u32); 4] =
    [("u8", "i8", 8), ("u16", "i16", 16), ("u32", "i32", 32), ("u64", "i64", 64)];
const FLOAT_TYPES: [&str; 3] = ["f16", "float", "double"];
/// The number of variables of each type.
const VARIABLE_COUNT: usize = 3;
const STATEMENT_COUNT: usize = 14;

#[derive(Clone, Copy)]
enum Type {
    Integer(usize),
    Float(usize),
}

impl Type {
    fn iter_all() -> impl Iterator<Item = Self> {
        (0..INTEGER_TYPES.len()).map(Self::Integer).chain((0..FLOAT_TYPES.len()).map(Self::Float))
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Integer(index) => INTEGER_TYPES[index].0,
            Self::Float(index) => FLOAT_TYPES[index],
        }
    }
}

pub fn generate_kernel(seed: u64) -> String {
    let mut generator = Generator(Rng::with_seed(seed));
    let variables = || Type::iter_all().flat_map(|ty| (0..VARIABLE_COUNT).map(move |index| (ty.as_str(), index)));
    let declarations =
        variables().map(|(ty, index)| format!("{ty} {ty}_{index} = as<{ty}>({});", ["a", "b", "c"][index]));
    let mut lines = vec![declarations.collect::<String>(), "u32 array[8] = {ua, ub, uc, 1, 2, 3, Wa, Wb};".into()];
    lines.extend((0..STATEMENT_COUNT).map(|_| generator.generate_statement(2)));
    lines.extend(variables().map(|(ty, index)| format!("CHECK({ty}_{index});")));
    lines.push("CHECK(array[uc % 8]);".into());
    lines.join("\n")
}

struct Generator(Rng);

impl Generator {
    fn choose_item<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    fn choose_type(&mut self) -> Type {
        self.choose_item(&Type::iter_all().collect::<Vec<_>>())
    }

    fn choose_variable(&mut self, ty: Type) -> String {
        format!("{}_{}", ty.as_str(), self.0.usize(..VARIABLE_COUNT))
    }

    fn generate_statement(&mut self, depth: u32) -> String {
        let (ty, u32_type) = (self.choose_type(), Type::Integer(2));
        match self.0.u32(..if depth == 0 { 7 } else { 10 }) {
            0..6 => format!("{} = {};", self.choose_variable(ty), self.generate_expression(ty, 3)),
            6 => format!(
                "array[{} % 8] = {};",
                self.generate_expression(u32_type, 1),
                self.generate_expression(u32_type, 2)
            ),
            7 | 8 => format!(
                "if ({}) {{ {} }} else {{ {} }}",
                self.generate_condition(1),
                self.generate_block(depth),
                self.generate_block(depth)
            ),
            _ => {
                let (iteration_count, body, exit_condition) =
                    (self.generate_expression(u32_type, 1), self.generate_block(depth), self.generate_condition(1));
                format!("for (u32 n = {iteration_count} % 5; n > 0; n--) {{ {body} if ({exit_condition}) break; }}")
            }
        }
    }

    fn generate_block(&mut self, depth: u32) -> String {
        (0..self.0.u32(1..3)).map(|_| self.generate_statement(depth - 1)).collect()
    }

    fn generate_condition(&mut self, depth: u32) -> String {
        let ty = self.choose_type();
        let (x, y, relation) = (
            self.generate_expression(ty, depth),
            self.generate_expression(ty, depth),
            self.choose_item(&["<", "<=", "==", "!=", ">", ">="]),
        );
        match (ty, self.0.u32(..4)) {
            (Type::Integer(index), 0) => {
                format!("{signed}({x}) {relation} {signed}({y})", signed = INTEGER_TYPES[index].1)
            }
            (_, 1) => format!("!({x} {relation} {y})"),
            _ => format!("{x} {relation} {y}"),
        }
    }

    fn generate_expression(&mut self, ty: Type, depth: u32) -> String {
        let value = match (ty, self.0.u32(..12)) {
            (Type::Integer(_), 0) => format!("{}ull", self.0.u64(..) >> self.choose_item(&[0, 32, 48, 58, 61])),
            (Type::Float(_), 0) => self.choose_item(&["0.5", "1", "-2", "4", "0.375", "-1000", "3"]).into(),
            _ if depth == 0 => return self.choose_variable(ty),
            (_, 1) => format!(
                "{} ? {} : {}",
                self.generate_condition(depth - 1),
                self.generate_expression(ty, depth - 1),
                self.generate_expression(ty, depth - 1)
            ),
            (_, 2 | 3) => self.generate_conversion(ty, depth - 1),
            (Type::Integer(index), _) => self.generate_integer_operation(index, depth - 1),
            (Type::Float(index), _) => self.generate_float_operation(index, depth - 1),
        };
        format!("{}({value})", ty.as_str())
    }

    fn generate_conversion(&mut self, to: Type, depth: u32) -> String {
        let from = self.choose_type();
        let x = self.generate_expression(from, depth);
        match (from, to) {
            (Type::Integer(index), _) => {
                let x = if self.0.bool() { format!("{}({x})", INTEGER_TYPES[index].1) } else { x };
                // LLVM assumes that an integer with few significant bits is exact in `f16`, even if it overflows.
                if matches!(to, Type::Float(0)) { format!("opaque({x})") } else { x }
            }
            (Type::Float(_), Type::Integer(_)) if self.0.bool() => format!("bits({x})"),
            (Type::Float(_), Type::Integer(3)) => format!("i64(within<double>(number({x}), -9e18, 9e18))"),
            (Type::Float(_), Type::Integer(_)) => format!("i32(within<float>(number({x}), -2e9, 2e9))"),
            // LLVM loses the sign of a zero when it merges this conversion with a product or with `+ 0`.
            (Type::Float(1), Type::Float(0)) => format!("opaque({x})"),
            _ => x,
        }
    }

    fn generate_integer_operation(&mut self, index: usize, depth: u32) -> String {
        let (ty, (_, signed, bits)) = (Type::Integer(index), INTEGER_TYPES[index]);
        let (wide, shift_mask) = (if bits == 64 { "u64" } else { "u32" }, bits - 1);
        let (x, y) = (self.generate_expression(ty, depth), self.generate_expression(ty, depth));
        match self.0.u32(..18) {
            0..8 => format!("{wide}({x}) {} {y}", self.choose_item(&["+", "+", "-", "*", "&", "|", "^", "& ~"])),
            // LLVM 19 narrows an unsigned division of sign-extended operands, as if their high bits were zero.
            8 if bits >= 32 => format!("opaque({x}) {} ({y} | 1)", self.choose_item(&["/", "%"])),
            8 => format!("{x} {} ({y} | 1)", self.choose_item(&["/", "%"])),
            9 => format!("{signed}({x}) {} {signed}({y} & ~1 | 2)", self.choose_item(&["/", "%"])),
            10 => format!("{wide}({x}) {} ({y} & {shift_mask})", self.choose_item(&["<<", ">>"])),
            11 => format!("{signed}({x}) >> ({y} & {shift_mask})"),
            12 => format!("{wide}({x}) << {} | {y} >> {}", self.0.u32(..bits), self.0.u32(..bits)),
            13 => format!(
                "{}<{}>({x}, {y})",
                self.choose_item(&["least", "most"]),
                self.choose_item(&[ty.as_str(), signed])
            ),
            14 => format!("u64(u32({x})) * u32({y}) >> {}", self.choose_item(&[0, 16, 32])),
            15 => format!(
                "__builtin_{}ll({x} | 1ull << {}) + {y}",
                self.choose_item(&["popcount", "clz", "ctz"]),
                self.0.u32(..bits)
            ),
            16 => format!("array[{x} % 8] + {y}"),
            _ => format!("{x} + ({wide}({y}) ^ {})", self.choose_item(&["lane", "group", "t"])),
        }
    }

    fn generate_float_operation(&mut self, index: usize, depth: u32) -> String {
        let ty = Type::Float(index);
        let (x, y) = (self.generate_expression(ty, depth), self.generate_expression(ty, depth));
        // Rounding a `float` result to `f16` gives the `f16` result, so the host needs no `f16` library.
        let suffix = if index == 2 { "" } else { "f" };
        match self.0.u32(..12) {
            0..6 => format!("{x} {} {y}", self.choose_item(&["+", "-", "*", "*", "/", "* -"])),
            6 if index > 0 => format!("__builtin_fma{suffix}({x}, {y}, {})", self.generate_expression(ty, depth)),
            // LLVM 22 folds `x < 0 ? x : 0` to a minimum, which returns -0 for -0.
            6 | 7 => format!("{}(opaque({x}), opaque({y}))", self.choose_item(&["least", "most"])),
            // With a constant exponent this is a product, and a conversion to `f16` may follow.
            8 => format!("__builtin_ldexp{suffix}({x}, opaque(i8(bits({y}))))"),
            _ => format!(
                "__builtin_{}{suffix}({x})",
                self.choose_item(&["fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round"])
            ),
        }
    }
}
