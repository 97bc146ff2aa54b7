//! A format-independent layout of a report: headings, tables, paragraphs and listings.

use std::borrow::Cow;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Page {
    pub(crate) blocks: Vec<Block>,
}

#[derive(Debug)]
pub(crate) enum Block {
    Heading(String),
    Table(Table),
    /// Consecutive lines of text.
    Paragraph(Vec<(String, Tone)>),
    /// Source or machine code, whose spacing matters.
    Listing(Vec<(String, Tone)>),
}

impl Page {
    pub fn add_heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.blocks.push(Block::Heading(text.into()));
        self
    }

    pub fn add_table(&mut self, table: Table) -> &mut Self {
        self.blocks.push(Block::Table(table));
        self
    }

    /// Consecutive lines form one paragraph.
    pub fn add_line(&mut self, text: impl Into<String>) -> &mut Self {
        self.add_styled_line(text, Tone::Plain)
    }

    pub fn add_styled_line(&mut self, text: impl Into<String>, tone: Tone) -> &mut Self {
        match self.blocks.last_mut() {
            Some(Block::Paragraph(lines)) => lines.push((text.into(), tone)),
            _ => self.blocks.push(Block::Paragraph(vec![(text.into(), tone)])),
        }
        self
    }

    pub fn add_listing(&mut self, lines: impl IntoIterator<Item = (String, Tone)>) -> &mut Self {
        self.blocks.push(Block::Listing(lines.into_iter().collect()));
        self
    }
}

impl From<Table> for Page {
    fn from(table: Table) -> Self {
        Self { blocks: vec![Block::Table(table)] }
    }
}

/// The color of a text. It never carries information that the text lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
    Faint,
}

#[derive(Debug, Default)]
pub struct Table {
    pub(crate) headers: Vec<String>,
    pub(crate) rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { headers: headers.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn add_row(&mut self, cells: impl IntoIterator<Item = Cell>) -> &mut Self {
        self.rows.push(cells.into_iter().collect());
        self
    }

    pub fn add_rows(&mut self, rows: Vec<Vec<Cell>>) -> &mut Self {
        self.rows.extend(rows);
        self
    }

    /// Removes each column that is empty in every row.
    pub fn without_empty_columns(mut self) -> Self {
        let is_filled = |cell: &Cell| !matches!(cell.value, Value::Absent) && !cell.to_text().is_empty();
        let filled: Vec<bool> = (0..self.headers.len())
            .map(|column| self.iter_column(column).any(is_filled) || self.rows.is_empty())
            .collect();
        fn retain_columns<T>(items: &mut Vec<T>, filled: &[bool]) {
            let mut filled = filled.iter();
            items.retain(|_| filled.next() == Some(&true));
        }
        retain_columns(&mut self.headers, &filled);
        self.rows.iter_mut().for_each(|row| retain_columns(row, &filled));
        self
    }

    /// The width of the table in terminal columns.
    pub fn measure_width(&self) -> usize {
        super::terminal::measure_columns(self).iter().map(|width| width + super::terminal::COLUMN_GAP.len()).sum()
    }

    pub(crate) fn iter_column(&self, column: usize) -> impl Iterator<Item = &Cell> {
        self.rows.iter().filter_map(move |row| row.get(column))
    }

    pub(crate) fn is_numeric_column(&self, column: usize) -> bool {
        self.iter_column(column).all(|cell| !matches!(&cell.value, Value::Text(text) if !text.is_empty()))
    }
}

#[derive(Debug, Clone)]
pub struct Cell {
    pub(crate) value: Value,
    pub(crate) tone: Tone,
}

#[derive(Debug, Clone)]
pub(crate) enum Value {
    Text(Arc<str>),
    Number(f64),
    /// A number with a sign or unit, such as `37.5%` or `+8`.
    FormattedNumber(String),
    Unknown,
    Absent,
}

impl Cell {
    /// A value that the input does not state: `?`, and empty in CSV.
    pub const UNKNOWN: Self = Self { value: Value::Unknown, tone: Tone::Faint };
    /// A value that does not apply: `-`, and empty in CSV.
    pub const ABSENT: Self = Self { value: Value::Absent, tone: Tone::Faint };

    /// Right-aligned like a number. `text` must not be user text: CSV output does not escape it.
    pub fn from_formatted_number(text: impl Into<String>) -> Self {
        Value::FormattedNumber(text.into()).into()
    }

    pub fn with_tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn with_tone_if(self, condition: bool, tone: Tone) -> Self {
        if condition { self.with_tone(tone) } else { self }
    }

    pub(crate) fn to_text(&self) -> Cow<'_, str> {
        match &self.value {
            Value::Text(text) => Cow::Borrowed(text),
            Value::FormattedNumber(text) => Cow::Borrowed(text),
            Value::Number(number) if number.fract() == 0.0 => (*number as i64).to_string().into(),
            Value::Number(number) => number.to_string().into(),
            Value::Unknown => "?".into(),
            Value::Absent => "-".into(),
        }
    }
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        Self { value, tone: Tone::Plain }
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::UNKNOWN, Into::into)
    }
}

impl From<bool> for Cell {
    fn from(value: bool) -> Self {
        value.to_string().into()
    }
}

macro_rules! cells_from {
    ($($type:ty),* => |$value:ident| $make:expr) => {$(
        impl From<$type> for Cell {
            fn from($value: $type) -> Self {
                $make.into()
            }
        }
    )*};
}

cells_from!(&str, String => |text| Value::Text(text.into()));
cells_from!(Arc<str> => |text| Value::Text(text));
cells_from!(f64 => |number| Value::Number(number));
cells_from!(u32, u64, usize => |number| Value::Number(number as f64));
cells_from!(&Arc<str> => |text| Value::Text(text.clone()));

/// An array of [`Cell`]s, from values that convert into one.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { [$($crate::layout::Cell::from($value)),*] };
}
pub(crate) use cells;
