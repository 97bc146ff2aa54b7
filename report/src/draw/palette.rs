//! The chart colors. The hues are the Okabe-Ito palette, which is distinguishable under every type of color
//! blindness.

use plotters::style::{Color as _, RGBColor, ShapeStyle};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Color {
    pub light: RGBColor,
    /// The replacement for `light` in dark mode.
    dark: RGBColor,
}

pub const BACKGROUND: Color = Color::new(0xffffff, 0x0d1117);
pub const FOREGROUND: Color = Color::new(0x1f2328, 0xe6edf3);
pub const MUTED: Color = Color::new(0x59636e, 0x9aa4af);
pub const GRID: Color = Color::new(0xdde2e8, 0x30363d);
pub const BAND: Color = Color::new(0xf1f4f7, 0x1a2029);
pub const GREY: Color = Color::new(0xa3abb5, 0x6e7681);
pub const BLUE: Color = Color::new(0x0072b2, 0x2f8fd0);
pub const SKY: Color = Color::new(0x56b4e9, 0x8fd0f5);
pub const GREEN: Color = Color::new(0x009e73, 0x1fb98c);
pub const YELLOW: Color = Color::new(0xf0e442, 0xf0e442);
pub const ORANGE: Color = Color::new(0xe69f00, 0xe69f00);
pub const VERMILION: Color = Color::new(0xd55e00, 0xf27a35);
pub const PURPLE: Color = Color::new(0xcc79a7, 0xcc79a7);

impl Color {
    const fn new(light: u32, dark: u32) -> Self {
        const fn decode_rgb(hex: u32) -> RGBColor {
            let [_, red, green, blue] = hex.to_be_bytes();
            RGBColor(red, green, blue)
        }
        Self { light: decode_rgb(light), dark: decode_rgb(dark) }
    }

    pub fn to_fill_style(self) -> ShapeStyle {
        self.light.filled()
    }

    /// A translucent fill whose opacity increases with `level`.
    pub fn to_translucent_style(self, level: u32) -> ShapeStyle {
        self.light.mix(f64::from(level + 1) / 8.0).filled()
    }

    pub fn to_stroke_style(self, width: u32) -> ShapeStyle {
        self.light.stroke_width(width)
    }
}

/// CSS that defines a variable for each color, and applies the dark colors to charts in dark mode.
pub fn build_style_sheet() -> String {
    let variables = [
        ("paper", BACKGROUND),
        ("ink", FOREGROUND),
        ("muted", MUTED),
        ("grid", GRID),
        ("band", BAND),
        ("grey", GREY),
        ("blue", BLUE),
        ("sky", SKY),
        ("green", GREEN),
        ("orange", ORANGE),
        ("vermilion", VERMILION),
    ];
    let format_hex = |RGBColor(red, green, blue)| format!("#{red:02X}{green:02X}{blue:02X}");
    let format_rules = |(name, color): (&str, Color)| {
        let (light, dark) = (format_hex(color.light), format_hex(color.dark));
        format!(
            ":root{{--{name}:{light}}}@media screen and (prefers-color-scheme:dark){{:root{{--{name}:{dark}}}}}\
             [fill='{light}']{{fill:var(--{name})}}[stroke='{light}']{{stroke:var(--{name})}}\n"
        )
    };
    variables.map(format_rules).concat()
}
