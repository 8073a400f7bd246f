//! A trace's file as rows of cells, within the limits on its size.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufRead, BufReader, Read, Take},
    path::Path,
};

use csv::ByteRecord;

use super::{MAX_ROWS, MAX_TITLE_ROWS, error::Fault};

const MAX_ROW_BYTES: u64 = 1 << 20;
const MAX_FILE_BYTES: u64 = 16 << 30;
const BUFFER_BYTES: usize = 1 << 16;

/// One row of the file.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a>(pub(super) &'a ByteRecord);

impl<'a> Cells<'a> {
    pub(super) fn raw(self, index: usize) -> &'a [u8] {
        self.0.get(index).unwrap_or_default().trim_ascii()
    }

    /// The cell without the padding around it, nor the quotes that padding hid from the parser.
    pub(super) fn text(self, index: usize) -> Cow<'a, str> {
        let padding = |c: char| c.is_whitespace() || matches!(c, '"' | '\u{feff}');
        let raw = self.raw(index);
        match str::from_utf8(raw) {
            Ok(text) => text.trim_matches(padding).into(),
            Err(_) => String::from_utf8_lossy(raw),
        }
    }

    pub(super) fn offset(self) -> u64 {
        self.0.position().map_or(0, csv::Position::byte)
    }

    /// The number of cells, up to the last that is not empty.
    pub(super) fn width(self) -> usize {
        let last = (0..self.0.len()).rfind(|&i| !self.raw(i).is_empty());
        last.map_or(0, |last| last + 1)
    }
}

pub(super) struct Records {
    reader: csv::Reader<Take<Box<dyn Read>>>,
    record: ByteRecord,
}

impl Records {
    pub(super) fn open(path: &Path, separator: u8) -> io::Result<Self> {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(decode(path)?.take(0));
        let record = ByteRecord::new();
        Ok(Self { reader, record })
    }

    pub(super) fn next(&mut self) -> Result<Option<Cells<'_>>, Fault> {
        loop {
            // The allowance is renewed for each row, so that no row can fill the memory.
            self.reader.get_mut().set_limit(MAX_ROW_BYTES);
            let found = self.reader.read_byte_record(&mut self.record)?;
            if self.reader.get_ref().limit() == 0 {
                let cause = "this row is longer than the limit of 1 MiB; is a quote left open?";
                return Err(Fault::new(cause).at(Cells(&self.record).offset()));
            }
            if !found || Cells(&self.record).width() > 0 {
                return Ok(found.then_some(Cells(&self.record)));
            }
        }
    }
}

/// The file as UTF-8, which it is taken to be unless a byte-order mark says otherwise.
fn decode(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let decoder = decoder.utf8_passthru(true).strip_bom(true);
    Ok(Box::new(decoder.build(File::open(path)?)))
}

/// Refuses an oversized file at the speed of the disk, before any of it is parsed or stored.
pub(super) fn check_size(path: &Path) -> Result<(), Fault> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Fault::new(
            "is not a regular file; a trace is read more than once, so save it to one",
        ));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Fault::new("is larger than the limit of 16 GiB; split it"));
    }
    if metadata.len() > 2 * MAX_ROWS as u64 {
        let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
        let mut lines = 0;
        while let chunk @ [_, ..] = file.fill_buf()? {
            lines += memchr::memchr_iter(b'\n', chunk).count();
            if lines > MAX_ROWS + MAX_TITLE_ROWS + 1 {
                return Err(too_many_rows());
            }
            let length = chunk.len();
            file.consume(length);
        }
    }
    Ok(())
}

pub(super) fn too_many_rows() -> Fault {
    let millions = MAX_ROWS / 1_000_000;
    Fault::new(format!(
        "the trace has more than the limit of {millions} million rows; split it"
    ))
}

/// The line, as an editor counts, of the row that the parser began to look for at `offset`.
/// The parser's own count misses lone carriage returns, and the blank lines before a row.
pub(super) fn line_at(path: &Path, offset: u64) -> io::Result<u64> {
    let (mut line, mut previous) = (1, 0);
    for (position, byte) in (0..).zip(BufReader::new(decode(path)?).bytes()) {
        let byte = byte?;
        match byte {
            b'\n' if previous == b'\r' => {}
            b'\n' | b'\r' => line += 1,
            _ if position >= offset => break,
            _ => {}
        }
        previous = byte;
    }
    Ok(line)
}
