//! The view of `pressure`.

mod explanation;
mod table;

use regscope_workflows::pressure::PressureReport;

use super::{Format, View, ViewOptions};
use crate::layout::Page;

pub use explanation::build_explanation_page;

impl View for PressureReport {
    fn has_only_problems(&self) -> bool {
        self.kernels.is_empty()
    }

    fn to_page(&self, options: &ViewOptions) -> Page {
        let format = options.format;
        if format == Format::Csv {
            return table::build_csv_table(&self.kernels).into();
        }
        let (mut page, show_all) = (Page::default(), options.show_all || format != Format::Table);
        table::write_table(&mut page, &self.kernels, &ViewOptions { show_all, ..*options });
        explanation::write_explanations(&mut page, &self.kernels, show_all);
        page
    }
}
