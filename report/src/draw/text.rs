//! Measures and draws labels.
//!
//! Text is measured in the embedded DejaVu Sans. That font is wider than an SVG viewer's fallback fonts, so a label
//! that fits in it also fits in those.

use std::sync::LazyLock;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use regscope_analysis::text::escape_control_characters;
use skrifa::charmap::Charmap;
use skrifa::instance::{LocationRef, Size};
use skrifa::metrics::GlyphMetrics;
use skrifa::{FontRef, MetadataProvider};

use super::palette::{Color, FOREGROUND, MUTED};
use super::{Area, DrawResult};

const FAMILIES: &str = "DejaVu Sans, Helvetica, Arial, sans-serif";
/// plotters takes a line height, and divides it by this factor to get the font size.
const LINE_PER_EM: f64 = 1.24;
const ELLIPSIS: char = '…';

pub(super) fn get_font_data(bold: bool) -> &'static [u8] {
    if bold { dejavu::sans::bold() } else { dejavu::sans::regular() }
}

/// The font, color and alignment of a label. Labels are centred vertically on their position.
#[derive(Clone, Copy)]
pub struct LabelStyle {
    size: u8,
    bold: bool,
    color: Color,
    anchor: HPos,
}

impl LabelStyle {
    pub const LABEL: Self = Self::new(12);
    pub const BOLD: Self = Self::LABEL.with_bold();
    pub const SMALL: Self = Self::new(11).with_color(MUTED);

    pub const fn new(size: u8) -> Self {
        Self { size, bold: false, color: FOREGROUND, anchor: HPos::Left }
    }

    pub const fn with_bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub const fn with_color(self, color: Color) -> Self {
        Self { color, ..self }
    }

    pub const fn align_center(self) -> Self {
        Self { anchor: HPos::Center, ..self }
    }

    pub const fn align_right(self) -> Self {
        Self { anchor: HPos::Right, ..self }
    }

    pub fn measure_width(self, text: &str) -> i32 {
        text.chars().map(|c| self.get_advance(c)).sum::<f64>().ceil() as i32
    }

    pub fn measure_max_width(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> i32 {
        texts.into_iter().map(|text| self.measure_width(text.as_ref())).max().unwrap_or(0)
    }

    /// Draws `text` unmodified. Only for fixed labels and numbers.
    pub fn draw_text(self, area: &Area, text: &str, position: (i32, i32)) -> DrawResult {
        if text.is_empty() { Ok(()) } else { area.draw_text(text, &self.to_text_style(), position) }
    }

    /// Draws `text` sanitised and truncated to `width` pixels. Required for user-supplied text.
    pub fn draw_truncated_text(self, area: &Area, text: &str, position: (i32, i32), width: i32) -> DrawResult {
        self.draw_text(area, &self.truncate_text(text, width), position)
    }

    /// Replaces the middle of `text` with an ellipsis to fit `width` pixels, since generated names often differ only in
    /// their prefix or suffix.
    pub fn truncate_text(self, text: &str, width: i32) -> String {
        let text = escape_control_characters(text).into_owned();
        if self.measure_width(&text) <= width {
            return text;
        }
        let half_width = (f64::from(width) - self.get_advance(ELLIPSIS)) / 2.0;
        let take_if_fitting = |used_width: &mut f64, c: char| {
            *used_width += self.get_advance(c);
            (*used_width <= half_width).then_some(c)
        };
        let end: Vec<char> = text.chars().rev().scan(0.0, take_if_fitting).collect();
        text.chars().scan(0.0, take_if_fitting).chain([ELLIPSIS]).chain(end.into_iter().rev()).collect()
    }

    pub(super) fn to_text_style(self) -> TextStyle<'static> {
        let weight = if self.bold { FontStyle::Bold } else { FontStyle::Normal };
        let font = FontDesc::new(FontFamily::Name(FAMILIES), f64::from(self.size) * LINE_PER_EM, weight);
        font.color(&self.color.light).pos(Pos::new(self.anchor, VPos::Center))
    }

    fn get_advance(self, c: char) -> f64 {
        struct Face {
            charmap: Charmap<'static>,
            glyph_metrics: GlyphMetrics<'static>,
            units_per_em: u16,
        }
        static FACES: LazyLock<[Face; 2]> = LazyLock::new(|| {
            [false, true].map(|bold| {
                let font = FontRef::new(get_font_data(bold)).expect("the font is built in");
                let (size, location) = (Size::unscaled(), LocationRef::default());
                Face {
                    charmap: font.charmap(),
                    glyph_metrics: font.glyph_metrics(size, location),
                    units_per_em: font.metrics(size, location).units_per_em,
                }
            })
        });
        /// The assumed advance of a character that the font lacks, such as an emoji.
        const FALLBACK_ADVANCE_EMS: f64 = 1.3;
        let face = &FACES[usize::from(self.bold)];
        let units = face.charmap.map(c).and_then(|glyph| face.glyph_metrics.advance_width(glyph));
        f64::from(self.size)
            * units.map_or(FALLBACK_ADVANCE_EMS, |units| f64::from(units) / f64::from(face.units_per_em))
    }
}
