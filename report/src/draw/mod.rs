//! Drawing primitives that all charts share.
//!
//! plotters renders each chart as SVG, and a PNG is a rasterisation of that SVG, so the two are identical. Every label
//! is measured and truncated to its available width before it is drawn.

mod axis;
mod legend;
pub mod palette;
mod text;

use std::io;

use plotters::coord::Shift;
use plotters::prelude::*;
use resvg::{tiny_skia, usvg};

pub use axis::{Axis, Plot, draw_axes, map_point_to_pixel};
pub use legend::{Legend, Marker};
pub use text::LabelStyle;

use palette::{BACKGROUND, MUTED};

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type DrawResult<T = ()> = Result<T, DrawingAreaErrorKind<io::Error>>;

const IMAGE_WIDTH: i32 = 1040;
const MARGIN: i32 = 20;
/// The width inside the margins.
pub const WIDTH: i32 = IMAGE_WIDTH - 2 * MARGIN;
const TITLES_HEIGHT: i32 = 52;
/// PNG pixels per SVG pixel, for high-DPI displays.
const PNG_SCALE: u32 = 2;

/// The title, subtitle and legend above a chart.
pub struct Heading {
    pub title: String,
    pub subtitle: String,
    pub legend: Legend,
}

/// A rendered chart.
pub struct Chart {
    title: String,
    svg_markup: String,
}

impl Chart {
    /// Draws `heading`, then calls `draw_body` with an area of [`WIDTH`] by `height` pixels.
    pub(crate) fn from_drawing(heading: Heading, height: i32, draw_body: impl FnOnce(&Area) -> DrawResult) -> Self {
        let heading_height = TITLES_HEIGHT + heading.legend.get_height();
        let (svg, ()) = render_svg((IMAGE_WIDTH, heading_height + height + 2 * MARGIN), |root| {
            root.fill(&BACKGROUND.light)?;
            let content = root.margin(MARGIN, MARGIN, MARGIN, MARGIN);
            LabelStyle::new(18).with_bold().draw_truncated_text(&content, &heading.title, (0, 10), WIDTH)?;
            LabelStyle::LABEL.with_color(MUTED).draw_truncated_text(&content, &heading.subtitle, (0, 34), WIDTH)?;
            heading.legend.draw_entries(&content.margin(TITLES_HEIGHT, 0, 0, 0))?;
            draw_body(&content.margin(heading_height, 0, 0, 0))
        });
        Self { title: heading.title, svg_markup: svg }
    }

    pub fn get_title(&self) -> &str {
        &self.title
    }

    pub fn as_svg(&self) -> &str {
        &self.svg_markup
    }

    /// Rasterises the chart with the embedded font, so no system font is required.
    pub fn render_png(&self) -> io::Result<Vec<u8>> {
        let fonts = usvg::FontdbResolver::new(|| {
            let mut database = usvg::fontdb::Database::new();
            for bold in [false, true] {
                database.load_font_data(text::get_font_data(bold).to_vec());
            }
            database
        });
        let resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
        let tree =
            usvg::Tree::from_str(&self.svg_markup, &usvg::Options::default(), &resolvers).map_err(io::Error::other)?;
        let size = tree.size().to_int_size();
        let mut pixels = tiny_skia::Pixmap::new(size.width() * PNG_SCALE, size.height() * PNG_SCALE)
            .ok_or_else(|| io::Error::other("the chart is too large for a PNG"))?;
        let scale = tiny_skia::Transform::from_scale(PNG_SCALE as f32, PNG_SCALE as f32);
        resvg::render(&tree, scale, &mut pixels.as_mut());
        pixels.encode_png().map_err(io::Error::other)
    }
}

/// Returns an SVG without heading or background, and the result of `draw`.
pub fn render_svg<T>(size: (i32, i32), draw: impl FnOnce(&Area) -> DrawResult<T>) -> (String, T) {
    let mut svg = String::new();
    let size = (size.0.unsigned_abs(), size.1.unsigned_abs());
    let result = draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area());
    (svg, result.expect("drawing into a string cannot fail"))
}

/// The rectangle of `area` with the top left corner `corner` and the dimensions `size`.
pub fn create_subarea<'a>(area: &Area<'a>, corner: (i32, i32), size: (i32, i32)) -> Area<'a> {
    area.clone().shrink(corner, size)
}
