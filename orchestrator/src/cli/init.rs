//! `caravan init`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::{scenario, text};

const EXAMPLE: &str = include_str!("example.yaml");
/// The example's first line names it.
const SCHEMA: &str = "caravan.schema.json";

#[derive(Args)]
pub(super) struct Init {
    /// It must not exist yet
    #[arg(default_value = "scenario.yaml")]
    file: PathBuf,
}

impl Init {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let (name, schema) = (self.file.display().to_string(), self.file.with_file_name(SCHEMA));
        let word = text::quoted(&name).replace('\n', " ");
        match File::create_new(&self.file) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                bail!("{name} exists already, and is left as it is; give `caravan init` another name")
            }
            made => made
                .and_then(|mut file| file.write_all(EXAMPLE.replace("FILE", &word).as_bytes()))
                .context(name.clone())?,
        }
        if !schema.exists() {
            fs::write(&schema, scenario::schema()).with_context(|| schema.display().to_string())?;
        }
        super::hand_out(format!("wrote {name}, with {SCHEMA} for editors; try `caravan run {word}`\n").as_bytes())
    }
}
