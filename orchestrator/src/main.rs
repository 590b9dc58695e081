use std::path::PathBuf;
use std::process::ExitCode;

/// The orchestrator starts each host's node by executing itself under the node's name, so one binary is enough.
fn main() -> ExitCode {
    let called_as = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    if called_as.ends_with(caravan_node::cli::NAME) { caravan_node::cli::main() } else { caravan_testbed::cli::main() }
}
