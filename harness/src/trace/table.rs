//! Finds the table in a file, and hands out its rows.

use std::{cmp::Reverse, path::Path};

use super::{
    MAX_TITLE_ROWS, TraceOptions, columns,
    error::Fault,
    file::{Cells, Records, check_size},
    name::Name,
};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// Where a file's table starts, and how it is divided.
#[derive(Debug)]
pub(super) struct Table<'a> {
    path: &'a Path,
    pub(super) separator: u8,
    /// Up to the last column that has a name.
    pub(super) header: Vec<Name>,
    pub(super) header_offset: u64,
    pub(super) title_rows: usize,
}

impl<'a> Table<'a> {
    pub(super) fn find(path: &'a Path, options: &TraceOptions) -> Result<Self, Fault> {
        check_size(path)?;
        let mut candidates = Vec::new();
        for separator in SEPARATORS {
            candidates.extend(Self::candidates(path, separator, options));
        }
        let best = candidates.into_iter().max_by_key(|(fit, table)| {
            (
                *fit,
                table.header.len(),
                Reverse(table.title_rows),
                table.separator == b',',
            )
        });
        let is_binary = |table: &Self| table.header.iter().any(|n| n.written.contains('\0'));
        match best {
            Some((Fit::Text, table)) if is_binary(&table) => Err(Fault::new(
                "is not a text table; unpack it, or save it from the spreadsheet as CSV",
            )),
            Some((_, table)) => Ok(table),
            None => {
                Records::open(path, b',')?.next()?;
                Err(Fault::new("is empty"))
            }
        }
    }

    /// The rows that might be the header under one separator, down to the first sure one.
    fn candidates(path: &'a Path, separator: u8, options: &TraceOptions) -> Vec<(Fit, Self)> {
        let mut found: Vec<(Fit, Self)> = Vec::new();
        // Under the wrong separator any error may arise; under the right one it recurs later.
        let Ok(mut records) = Records::open(path, separator) else {
            return found;
        };
        while let Ok(Some(row)) = records.next() {
            if let Some((fit @ Fit::NamesTime, above)) = found.last_mut() {
                let mut names = above.header.iter().enumerate();
                if names.any(|(i, name)| columns::is_time(name, options) && has_digit(row.raw(i))) {
                    *fit = Fit::HeadsTimes;
                    break;
                }
            }
            if found.len() > MAX_TITLE_ROWS {
                break;
            }
            let header: Vec<_> = (0..row.width()).map(|i| Name::new(&row.text(i))).collect();
            let table = Self {
                path,
                separator,
                header,
                header_offset: row.offset(),
                title_rows: found.len(),
            };
            found.push((table.fit(options), table));
        }
        found
    }

    fn fit(&self, options: &TraceOptions) -> Fit {
        let is_value = |name: &Name| {
            let is_word = |c: char| c.is_alphabetic() && !"TZ".contains(c);
            has_digit(name.written.as_bytes()) && !name.written.contains(is_word)
        };
        let names_time = self
            .header
            .iter()
            .any(|name| columns::is_time(name, options));
        if names_time && !self.header.iter().any(is_value) {
            Fit::NamesTime
        } else {
            Fit::Text
        }
    }

    /// Visits each row below the header that is not empty. An error gains the row's place.
    pub(super) fn for_each_row(
        &self,
        mut visit: impl FnMut(Cells<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut records = Records::open(self.path, self.separator)?;
        for _ in 0..=self.title_rows {
            records.next()?;
        }
        while let Some(row) = records.next()? {
            match self.check_shape(row).and_then(|()| visit(row)) {
                Err(_) if self.repeats_header(row) => {}
                result => result.map_err(|fault| fault.at(row.offset()))?,
            }
        }
        Ok(())
    }

    fn check_shape(&self, row: Cells<'_>) -> Result<(), Fault> {
        let columns = self.header.len();
        if memchr::memchr2(b'\n', b'\r', row.0.as_slice()).is_some() && self.swallows_rows(row) {
            return Err(Fault::new(
                "a quote opens here and takes in the rows below; close it or remove it",
            ));
        }
        let cells = row.0.len();
        if cells < columns || cells > columns && row.width() > columns {
            let hint = if cells < columns {
                "is the row cut short?"
            } else {
                "a cell that holds the separator needs quotes around it"
            };
            return Err(Fault::new(format!(
                "the header has {columns} columns but this row has {cells}; {hint}"
            )));
        }
        Ok(())
    }

    /// A quoted cell may span lines, but one that holds what looks like a row has a stray quote.
    fn swallows_rows(&self, row: Cells<'_>) -> bool {
        row.0.iter().any(|cell| {
            let mut lines = cell.split(|byte| b"\r\n".contains(byte)).skip(1);
            lines.any(|line| {
                let cells = line.split(|&byte| byte == self.separator).count();
                cells >= self.header.len() && has_digit(line)
            })
        })
    }

    /// Files joined end to end have a header each.
    fn repeats_header(&self, row: Cells<'_>) -> bool {
        let mut names = self.header.iter().enumerate();
        names.all(|(i, name)| row.text(i) == name.written)
    }
}

/// How much a row looks like the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Text,
    NamesTime,
    /// It names a time column, and the next row has digits there.
    HeadsTimes,
}

fn has_digit(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
}
