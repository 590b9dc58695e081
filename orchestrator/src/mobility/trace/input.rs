//! From a file to its lines, words and numbers.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::{Decimal, Error};
use crate::mobility::FARTHEST;
use crate::text;

const LARGEST: u64 = 2 << 30;
/// A gzipped file may grow by this factor, and this much besides.
const EXPANSION: (u64, u64) = (200, 16 << 20);
/// BonnMotion puts all of a host's movement on one line.
const LONGEST_LINE: usize = 16 << 20;

/// Plain or gzipped text.
pub fn open(path: &Path) -> io::Result<impl BufRead + use<>> {
    let file = File::open(path)?;
    let (size, mut bytes) = (file.metadata()?.len(), BufReader::with_capacity(64 << 10, file));
    if size > LARGEST {
        return Err(io::Error::other(TOO_LARGE));
    }
    let (inner, left): (Box<dyn Read>, _) = match bytes.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => (Box::new(MultiGzDecoder::new(bytes)), LARGEST.min(size * EXPANSION.0 + EXPANSION.1)),
        false => (Box::new(bytes), LARGEST),
    };
    Ok(text::decoded(Limited { inner, left }))
}

const TOO_LARGE: &str = "a trace may be at most 2 GiB, and may grow at most 200-fold when it is unzipped";

struct Limited {
    inner: Box<dyn Read>,
    left: u64,
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        self.left = self.left.checked_sub(len as u64).ok_or_else(|| io::Error::other(TOO_LARGE))?;
        Ok(len)
    }
}

/// The next line, which may end in LF, CRLF or CR, without its end. `None` once there are no more.
pub(super) fn next_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<()>> {
    line.clear();
    loop {
        let buffer = input.fill_buf()?;
        if buffer.is_empty() {
            return Ok((!line.is_empty()).then_some(()));
        }
        let len = buffer.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(buffer.len());
        let end = buffer.get(len).copied();
        line.extend_from_slice(&buffer[..len]);
        input.consume(len + usize::from(end.is_some()));
        if line.len() > LONGEST_LINE {
            return Err(io::Error::other("a line may be at most 16 MiB"));
        } else if end == Some(b'\r') && input.fill_buf()?.starts_with(b"\n") {
            input.consume(1);
        }
        if end.is_some() {
            return Ok(Some(()));
        }
    }
}

/// Gives `take` each line that is not blank, trimmed, with its number.
pub(super) fn each_line(
    mut input: impl BufRead,
    mut take: impl FnMut(usize, &str) -> Result<(), String>,
) -> Result<(), Error> {
    let mut bytes = Vec::new();
    for line in 1.. {
        if next_line(&mut input, &mut bytes).map_err(|cause| Error::at(line, cause))?.is_none() {
            break;
        }
        let text = String::from_utf8_lossy(&bytes);
        if text.contains(|c: char| !c.is_whitespace() && !",;".contains(c)) {
            take(line, text.trim()).map_err(|cause| Error::at(line, cause))?;
        }
    }
    Ok(())
}

/// The same for a table of words, less its `#` comments. Returns a note on the lines with no number that come before
/// the first with one, which are a title or a header.
pub(super) fn each_row(
    input: impl BufRead,
    mut take: impl FnMut(usize, &[&str]) -> Result<(), String>,
) -> Result<Option<String>, Error> {
    let (mut has_begun, mut headings) = (false, 0);
    each_line(input, |line, text| {
        let words = if text.starts_with('#') { return Ok(()) } else { words(text) };
        has_begun |= words.first().is_some_and(|word| word.replace(',', ".").parse::<f64>().is_ok()) || headings == 10;
        headings += usize::from(!has_begun);
        if has_begun { take(line, &words) } else { Ok(()) }
    })?;
    Ok(super::note(headings, "lines at the top that were taken for a title or a header"))
}

/// Spaces, tabs and semicolons part words. So do commas, unless they could all be decimal commas.
pub(super) fn words(text: &str) -> Vec<&str> {
    let split = |commas: bool| {
        let words = text.split(move |c: char| c.is_whitespace() || c == ';' || (commas && c == ','));
        words.map(|word| word.trim_matches('"')).filter(|word| !word.is_empty()).collect::<Vec<_>>()
    };
    let plain = split(false);
    if plain.len() == 1 || plain.iter().any(|word| word.ends_with(',')) { split(true) } else { plain }
}

/// Reads one file's numbers, which have decimal points or else decimal commas.
pub(super) struct Numbers {
    mark: Option<Decimal>,
    /// While no number has shown which: one such as 1,234.
    doubtful: Option<String>,
}

impl Numbers {
    pub(super) fn new(mark: Option<Decimal>) -> Self {
        Self { mark, doubtful: None }
    }

    /// One that is finite.
    pub(super) fn read(&mut self, word: &str, what: &str) -> Result<f64, String> {
        let mixed = || {
            format!("the file's numbers have both points and commas, as `{word}` shows; write no thousands separators")
        };
        let value = match word.split_once(',') {
            None if word.contains('.') && (self.mark == Some(Decimal::Comma) || self.doubtful.is_some()) => {
                return Err(mixed());
            }
            None => {
                self.mark = self.mark.or(word.contains('.').then_some(Decimal::Point));
                word.parse()
            }
            Some(_) if self.mark == Some(Decimal::Point) || word.contains('.') => return Err(mixed()),
            Some((whole, places)) => {
                let whole = whole.trim_start_matches('-');
                if places.len() != 3 || !(1..=3).contains(&whole.len()) || whole.starts_with('0') {
                    self.mark = Some(Decimal::Comma);
                }
                self.doubtful.get_or_insert_with(|| word.to_owned());
                word.replace(',', ".").parse()
            }
        };
        // Adding zero turns -0 into 0.
        value.ok().filter(|value: &f64| value.is_finite()).map(|value| value + 0.0).ok_or_else(|| match word {
            "" => format!("the {what} is missing"),
            _ => format!("`{}` is not a {what}", text::excerpt(word)),
        })
    }

    pub(super) fn within(&mut self, word: &str, what: &str, least: f64, most: f64) -> Result<f64, String> {
        let value = Some(self.read(word, what)?).filter(|value| (least..=most).contains(value));
        value.ok_or_else(|| format!("`{}` is not a {what}, which is from {least} to {most}", text::excerpt(word)))
    }

    pub(super) fn coordinate(&mut self, word: &str) -> Result<f64, String> {
        self.within(word, "coordinate", -FARTHEST, FARTHEST)
    }

    /// In seconds, perhaps since 1970.
    pub(super) fn time(&mut self, word: &str) -> Result<f64, String> {
        self.within(word, "time", 0.0, 1e11)
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        match self.doubtful.filter(|_| self.mark.is_none()) {
            None => Ok(()),
            Some(word) => Err(Error::whole(format!(
                "the comma in `{word}` may mark decimals or thousands; set `decimal: comma`, or write no thousands separators"
            ))),
        }
    }
}
