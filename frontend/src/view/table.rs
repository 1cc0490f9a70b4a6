//! Aligned columns without borders.

use std::fmt::Display;

use comfy_table::{CellAlignment, presets};

use super::printable;

pub struct Table(comfy_table::Table);

impl Table {
    /// A table with these headings. One that starts with `>` heads a column of numbers.
    pub fn new(headings: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING);
        table.set_header(headings.iter().map(|heading| heading.trim_start_matches('>')));
        for (column, heading) in table.column_iter_mut().zip(headings) {
            column.set_padding((0, 2));
            if heading.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        Self(table)
    }

    pub fn row(&mut self, cells: &[&dyn Display]) {
        self.0.add_row(cells.iter().map(|cell| printable(&cell.to_string())));
    }

    pub fn render(&self) -> String {
        self.0.trim_fmt() + "\n"
    }
}
