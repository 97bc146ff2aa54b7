//! Chart markers and the legend.

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::palette::{BACKGROUND, BAND, Color, GRID};
use super::{Area, DrawResult, LabelStyle, WIDTH};

const LINE_HEIGHT: i32 = 20;
const MARKER_WIDTH: i32 = 26;
const GAP: i32 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    SolidFill(Color),
    TranslucentFill(Color),
    Line(Color),
    DashedLine(Color),
    VerticalLine(Color),
    Dot(Color),
    TriangleUp(Color),
    TriangleDown(Color),
    Bands,
}

impl Marker {
    pub fn draw_at(self, area: &Area, (x, y): (i32, i32)) -> DrawResult {
        let horizontal_line = [(x - 9, y), (x + 9, y)];
        let draw_triangle = |apex_offset: i32, color: Color| {
            area.draw(&Polygon::new(
                [(x - 4, y - apex_offset), (x + 4, y - apex_offset), (x, y + apex_offset)],
                color.to_fill_style(),
            ))
        };
        match self {
            Self::SolidFill(color) => {
                area.draw(&Rectangle::new([(x - 9, y - 5), (x + 9, y + 5)], color.to_fill_style()))
            }
            Self::TranslucentFill(color) => {
                area.draw(&Rectangle::new([(x - 9, y - 7), (x + 9, y + 7)], color.to_translucent_style(1)))
            }
            Self::Line(color) => area.draw(&PathElement::new(horizontal_line, color.to_stroke_style(2))),
            Self::DashedLine(color) => {
                area.draw(&DashedPathElement::new(horizontal_line, 7, 4, color.to_stroke_style(2)))
            }
            Self::VerticalLine(color) => {
                area.draw(&PathElement::new([(x, y - 7), (x, y + 7)], color.to_stroke_style(2)))
            }
            Self::Dot(color) => {
                area.draw(&Circle::new((x, y), 7, BACKGROUND.to_fill_style()))?;
                area.draw(&Circle::new((x, y), 5, color.to_fill_style()))
            }
            Self::TriangleUp(color) => draw_triangle(-4, color),
            Self::TriangleDown(color) => draw_triangle(4, color),
            Self::Bands => {
                area.draw(&Rectangle::new([(x - 9, y - 7), (x, y + 7)], GRID.to_fill_style()))?;
                area.draw(&Rectangle::new([(x, y - 7), (x + 9, y + 7)], BAND.to_fill_style()))
            }
        }
    }
}

/// Legend entries, laid out left to right with line wrapping.
#[derive(Default)]
pub struct Legend {
    entries: Vec<(Marker, String, (i32, i32))>,
    next_position: (i32, i32),
}

impl Legend {
    pub fn with_entry(mut self, marker: Marker, label: &str) -> Self {
        let label = LabelStyle::LABEL.truncate_text(label, WIDTH / 2);
        let width = MARKER_WIDTH + LabelStyle::LABEL.measure_width(&label);
        let (x, y) = if self.next_position.0 + width > WIDTH {
            (0, self.next_position.1 + LINE_HEIGHT)
        } else {
            self.next_position
        };
        self.entries.push((marker, label, (x, y)));
        self.next_position = (x + width + GAP, y);
        self
    }

    pub fn with_entry_if(self, condition: bool, marker: Marker, label: &str) -> Self {
        if condition { self.with_entry(marker, label) } else { self }
    }

    pub(super) fn get_height(&self) -> i32 {
        self.next_position.1 + LINE_HEIGHT + 10
    }

    pub(super) fn draw_entries(&self, area: &Area) -> DrawResult {
        self.entries.iter().try_for_each(|(marker, label, (x, y))| {
            marker.draw_at(area, (x + 9, y + LINE_HEIGHT / 2))?;
            LabelStyle::LABEL.draw_text(area, label, (x + MARKER_WIDTH, y + LINE_HEIGHT / 2))
        })
    }
}
