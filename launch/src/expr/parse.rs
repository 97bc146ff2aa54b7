//! The grammar: C's operators with C's precedence, `**`, calls, indexing, and `name = value;` before the result.

use winnow::ascii::{digit1, hex_digit1, multispace0};
use winnow::combinator::{
    Infix, Prefix, alt, cut_err, delimited, dispatch, expression, fail, not, opt, preceded, separated, terminated,
};
use winnow::prelude::*;
use winnow::token::{any, one_of, take_while};

use super::error::ExprError;
use crate::data::Number;

pub const MAX_LENGTH: usize = 2000;
pub const MAX_NESTING: usize = 32;

#[derive(Debug)]
pub enum Node<'a> {
    Literal(Number),
    Name(&'a str),
    Index(&'a str, Vec<Self>),
    /// The name of a function or an operator, and its operands.
    Call(&'a str, Vec<Self>),
    /// A variable's name, its value, and the expression in which it is in scope.
    Let(&'a str, Box<Self>, Box<Self>),
}

pub fn parse_expression(text: &str) -> Result<Node<'_>, ExprError> {
    let mut depths = text.bytes().scan(0usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([".contains(&byte))).saturating_sub(b")]".contains(&byte).into());
        Some(*depth)
    });
    if text.len() > MAX_LENGTH || depths.any(|depth| depth > MAX_NESTING) {
        return Err(ExprError::TooLong);
    }
    parse_bindings.parse(text).map_err(|error| match text[error.offset()..].trim() {
        "" => ExprError::UnexpectedEnd { text: text.trim().into() },
        remainder => ExprError::Syntax { remainder: remainder.into() },
    })
}

fn parse_bindings<'a>(input: &mut &'a str) -> ModalResult<Node<'a>> {
    let Some(name) = opt(terminated(skip_whitespace(parse_identifier), ('=', not('=')))).parse_next(input)? else {
        return parse_conditional(input);
    };
    let (value, _, body) = cut_err((parse_conditional, ';', parse_bindings)).parse_next(input)?;
    Ok(Node::Let(name, Box::new(value), Box::new(body)))
}

fn parse_conditional<'a>(input: &mut &'a str) -> ModalResult<Node<'a>> {
    let condition = parse_operators(input)?;
    Ok(match opt(preceded('?', cut_err((parse_conditional, ':', parse_conditional)))).parse_next(input)? {
        Some((then, _, otherwise)) => Node::Call("if", vec![condition, then, otherwise]),
        None => condition,
    })
}

fn parse_operators<'a>(input: &mut &'a str) -> ModalResult<Node<'a>> {
    macro_rules! infix {
        ($($side:ident $power:literal $sign:literal),*) => {
            alt([$($sign.value(Infix::$side($power, |_, a, b| Ok(Node::Call($sign, vec![a, b]))))),*])
        };
    }
    expression(skip_whitespace(parse_operand))
        .prefix(dispatch! {preceded(multispace0, any);
            '-' => Prefix(22, |_, a| Ok(Node::Call("negate", vec![a]))),
            '+' => Prefix(22, |_, a| Ok(a)),
            '!' => Prefix(22, |_, a| Ok(Node::Call("==", vec![a, Node::Literal(Number::Int(0))]))),
            '~' => Prefix(22, |_, a| Ok(Node::Call("^", vec![a, Node::Literal(Number::Int(-1))]))),
            _ => fail,
        })
        .infix(infix!(
            Right 24 "**", Left 2 "||", Left 4 "&&", Left 12 "==", Left 12 "!=", Left 14 "<=", Left 14 ">=",
            Left 16 "<<", Left 16 ">>", Left 6 "|", Left 8 "^", Left 10 "&", Left 14 "<", Left 14 ">",
            Left 18 "+", Left 18 "-", Left 20 "*", Left 20 "/", Left 20 "%"
        ))
        .parse_next(input)
}

fn parse_operand<'a>(input: &mut &'a str) -> ModalResult<Node<'a>> {
    let list =
        |open, close| preceded((multispace0, open), cut_err(terminated(separated(1.., parse_bindings, ','), close)));
    if let Some(name) = opt(parse_identifier).parse_next(input)? {
        let call = list('(', ')').map(|operands| Node::Call(name, operands));
        let index = list('[', ']').map(|indices| Node::Index(name, indices));
        return Ok(opt(alt((call, index))).parse_next(input)?.unwrap_or(Node::Name(name)));
    }
    alt((parse_number.map(Node::Literal), preceded('(', cut_err(terminated(parse_bindings, ')'))))).parse_next(input)
}

fn parse_number(input: &mut &str) -> ModalResult<Number> {
    let hexadecimal = preceded("0x", hex_digit1).try_map(|digits| i128::from_str_radix(digits, 16));
    let integer = terminated(digit1.parse_to(), not(one_of(['.', 'e', 'E'])));
    let suffix = take_while(0.., ['u', 'U', 'l', 'L']);
    // The sign is parsed as a unary operator; the float parser would otherwise parse `-7` as a float.
    let float = delimited(not(one_of(['+', '-'])), winnow::ascii::float, opt('f'));
    alt((terminated(alt((hexadecimal, integer)), suffix).map(Number::Int), float.map(Number::Float))).parse_next(input)
}

fn parse_identifier<'a>(input: &mut &'a str) -> ModalResult<&'a str> {
    take_while(1.., |c: char| c.is_alphanumeric() || c == '_' || c == '.')
        .verify(|name: &str| name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
        .parse_next(input)
}

fn skip_whitespace<'a, T>(
    parser: impl ModalParser<&'a str, T, winnow::error::ContextError>,
) -> impl ModalParser<&'a str, T, winnow::error::ContextError> {
    delimited(multispace0, parser, multispace0)
}
