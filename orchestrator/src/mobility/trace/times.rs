//! Dates and times of day, as loggers and spreadsheets write them.

use jiff::civil::Date;

use super::Dates;

const DAY: f64 = 86_400.0;
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Reads one file's.
pub(super) struct Calendar {
    pub(super) order: Dates,
    /// A date whose meaning depended on the order.
    pub(super) relied_on: Option<String>,
}

/// The seconds in `H:MM`, `H:MM:SS.S` or `D:HH:MM:SS`.
pub(super) fn clock(text: &str) -> Option<f64> {
    let number = |part: &str| part.replace(',', ".").parse().ok().filter(|number| (0.0..1e6).contains(number));
    let parts: Vec<f64> = text.split(':').map(number).collect::<Option<_>>()?;
    let [days, hours, minutes, seconds] = match parts[..] {
        [hours, minutes] => [0.0, hours, minutes, 0.0],
        [hours, minutes, seconds] => [0.0, hours, minutes, seconds],
        _ => parts.try_into().ok()?,
    };
    (minutes < 60.0 && seconds < 61.0).then_some(days * DAY + hours * 3600.0 + minutes * 60.0 + seconds)
}

/// A time of day, perhaps with AM or PM and a zone, in seconds after midnight UTC.
fn time_of_day(text: &str) -> Option<f64> {
    let text = text.to_ascii_lowercase();
    let text =
        ["utc", "gmt", "z"].iter().fold(text.trim(), |text, zone| text.strip_suffix(zone).unwrap_or(text).trim_end());
    let (text, ahead) = match text.find(['+', '-']).map(|at| text.split_at(at)) {
        None => (text, 0.0),
        Some((text, zone)) => {
            let digits = zone[1..].replace(':', "");
            let (hours, minutes) = digits.split_at_checked(2)?;
            (text.trim_end(), clock(&format!("{hours}:0{minutes}"))? * if zone.starts_with('-') { -1.0 } else { 1.0 })
        }
    };
    let seconds = match text
        .strip_suffix("am")
        .map(|text| (text, 0.0))
        .or(text.strip_suffix("pm").map(|text| (text, DAY / 2.0)))
    {
        Some((text, half)) => clock(text.trim_end()).filter(|&seconds| seconds < 13.0 * 3600.0)? % (DAY / 2.0) + half,
        None => clock(text)?,
    };
    Some(seconds - ahead)
}

impl Calendar {
    /// Seconds since 1970, or since midnight if there is no date.
    pub(super) fn read(&mut self, text: &str) -> Option<f64> {
        let (date, time) = match text.find(':') {
            None => (text, None),
            Some(colon) => {
                let (date, time) = text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
                (date.trim_end_matches([' ', 'T', ',', '_']), Some(time))
            }
        };
        let days = if date.is_empty() && time.is_some() { 0.0 } else { self.days(date)? };
        Some(days * DAY + time.map_or(Some(0.0), time_of_day)?)
    }

    fn days(&mut self, text: &str) -> Option<f64> {
        let parts: Vec<_> = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty()).collect();
        let is_word = |part: &str| part.starts_with(char::is_alphabetic);
        let [year, month, day] = match <[&str; 3]>::try_from(parts).ok()? {
            [year, month, day] if year.len() == 4 && !is_word(year) => [year, month, day],
            [month, day, year] if is_word(month) => [year, month, day],
            [day, month, year] if is_word(month) || text.contains('.') => [year, month, day],
            [first, second, year] => {
                self.relied_on.get_or_insert_with(|| text.to_owned());
                if self.order == Dates::DayFirst { [year, second, first] } else { [year, first, second] }
            }
        };
        let named =
            || MONTHS.iter().position(|name| month.to_ascii_lowercase().starts_with(name)).map(|at| at as i8 + 1);
        let year = year.parse::<i16>().ok()? + if year.len() == 2 { 2000 } else { 0 };
        let date = Date::new(year, month.parse().ok().or_else(named)?, day.parse().ok()?).ok()?;
        Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs_f64() / DAY)
    }
}
