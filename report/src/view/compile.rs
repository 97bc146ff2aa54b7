//! The view of `compile`.

use regscope_analysis::text::format_count;
use regscope_workflows::compile::{CompileReport, ObjectFile};

use super::{View, ViewOptions};
use crate::layout::{Page, Table, cells};

impl View for CompileReport {
    fn to_page(&self, _: &ViewOptions) -> Page {
        let mut table = Table::new(["arch", "compiler", "kernels", "file"]);
        for ObjectFile { target, compiler, kernels, file, .. } in &self.objects {
            table.add_row(cells![target.to_string(), compiler.to_string(), *kernels, &**file]);
        }
        let cached_count = self.objects.iter().filter(|object| object.cached).count();
        let mut page = if self.objects.is_empty() { Page::default() } else { table.into() };
        page.add_line(format!(
            "Wrote {}, {cached_count} from the cache.",
            format_count(self.objects.len(), "code object")
        ));
        page
    }
}
