//! A summary as text for the terminal.

use std::fmt::{self, Display, Formatter};

use console::{Alignment, measure_text_width, pad_str, style};

use super::figures::figures;
use crate::check::{SsmeFigures, Summary, Verdict};
use crate::folder::Folder;
use crate::text;

/// With more hosts than this, the table shows those that waited longest.
const HOST_ROWS: usize = 12;
/// For each check.
const FINDING_ROWS: usize = 8;

pub(crate) struct Report<'a> {
    pub(crate) summary: &'a Summary,
    pub(crate) folder: &'a Folder,
}

/// One line of a two-column table.
pub(crate) fn row(label: &str, text: impl Display) -> String {
    format!("{}{text}", style(format!("{label:<11}")).bold())
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let summary = self.summary;
        if let Some(ssme) = &summary.ssme {
            host_table(f, ssme)?;
        }
        for (label, text) in figures(summary) {
            writeln!(f, "{}", row(label, text))?;
        }
        self.files(f)?;

        let verdict = match summary.verdict {
            Verdict::Pass => style("pass").green(),
            Verdict::Unknown => style("unknown").yellow(),
            Verdict::Fail => style("fail").red(),
        };
        writeln!(f, "\n{}", row("verdict", verdict.bold()))?;
        for findings in summary.findings.chunk_by(|one, next| (one.verdict, one.check) == (next.verdict, next.check)) {
            findings
                .iter()
                .take(FINDING_ROWS)
                .try_for_each(|finding| writeln!(f, "  {}: {}", finding.check, finding.reason))?;
            if findings.len() > FINDING_ROWS {
                writeln!(f, "  {}: and {} more, in summary.json", findings[0].check, findings.len() - FINDING_ROWS)?;
            }
        }
        Ok(())
    }
}

impl Report<'_> {
    fn files(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}",
            row("files", format_args!("{}: summary.json, events.jsonl and more", self.folder.path().display()))
        )?;
        if self.folder.report().exists() {
            writeln!(f, "{}", row("report", self.folder.report().display()))?;
        }
        if self.folder.capture().exists() {
            let script = text::quoted(&format!("lua_script:{}", self.folder.dissector().display()));
            let capture = text::quoted(&self.folder.capture().display().to_string());
            writeln!(f, "{}", row("open", format_args!("wireshark -X {script} -r {capture}")))?;
        }
        Ok(())
    }
}

fn host_table(f: &mut Formatter<'_>, ssme: &SsmeFigures) -> fmt::Result {
    let mut shown: Vec<_> = ssme.per_host.iter().collect();
    if shown.len() > HOST_ROWS {
        shown.sort_by(|a, b| b.longest_wait_s.total_cmp(&a.longest_wait_s));
        shown.truncate(HOST_ROWS - 1);
    }
    let width = shown.iter().map(|service| measure_text_width(&service.host)).fold(9, usize::max);
    writeln!(f, "{}", style(format!("{:width$}  entries  longest wait", "host")).bold())?;
    for service in &shown {
        let host = pad_str(&service.host, width, Alignment::Left, None);
        writeln!(f, "{host}  {:>7}  {:>10.3} s", service.entries, service.longest_wait_s)?;
    }
    if shown.len() < ssme.per_host.len() {
        writeln!(f, "and {} more, which waited no longer", ssme.per_host.len() - shown.len())?;
    }
    writeln!(f)
}
