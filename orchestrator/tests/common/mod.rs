//! Drives the `caravan` binary as a user would.
#![allow(dead_code, reason = "each test program uses its own part of this")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, geteuid};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const CARAVAN: &str = env!("CARGO_BIN_EXE_caravan");

/// Only tests/pace.rs is about how fast the machine is. In the others, a busy one must not decide a verdict.
pub(crate) const UNTIMED: &str = "--set tolerance=2min";

/// Three hosts in a line, taking turns.
pub(crate) const TRIO: &str = "
duration: 3s
hosts: [a, b, c]
links: [[a, b], [b, c]]
ssme: { variant: paper, hold: 5ms }
";

/// A folder that holds `s.yaml`, and in time `out/`.
pub(crate) struct Case(TempDir);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A run in progress, in its own process group as at a terminal. Dropping it kills it.
pub(crate) struct Running(Option<Child>);

impl Case {
    pub(crate) fn new(scenario: &str) -> Self {
        let case = Self(TempDir::new().expect("a temporary folder"));
        case.write("s.yaml", scenario);
        case
    }

    /// A copy of one of the repository's scenarios.
    pub(crate) fn of(scenario: &str) -> Self {
        Self::new(&fs::read_to_string(in_repository(scenario)).expect(scenario))
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub(crate) fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(file), contents).expect(file);
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).expect(file)
    }

    /// The arguments are split as a shell would.
    pub(crate) fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(arguments).expect("balanced quotes")).current_dir(self.0.path());
        command.env_remove("RUST_LOG").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn caravan(&self, arguments: &str) -> Outcome {
        self.command(CARAVAN, arguments).output().expect("caravan starts").into()
    }

    pub(crate) fn run(&self, options: &str) -> Outcome {
        self.start(options).wait()
    }

    /// Replaces any earlier results.
    pub(crate) fn drive(&self, driver: &str, options: &str) -> Outcome {
        let _ = fs::remove_dir_all(self.path("out"));
        self.caravan(&format!("{driver} s.yaml --out out {UNTIMED} {options}"))
    }

    pub(crate) fn sim(&self, options: &str) -> Outcome {
        self.drive("sim", options)
    }

    pub(crate) fn start(&self, options: &str) -> Running {
        self.command(CARAVAN, &format!("run s.yaml --out out {UNTIMED} {options}")).into()
    }

    /// Puts `./caravan` here, and returns the options with which setpriv becomes an ordinary user.
    pub(crate) fn open_to_an_ordinary_user(&self) -> &'static str {
        fs::set_permissions(self.path(""), fs::Permissions::from_mode(0o777)).expect("its own folder");
        // Copied by another process: a file that this one had open for writing could be busy when it is executed.
        assert!(self.command("cp", &format!("{CARAVAN:?} caravan")).status().is_ok_and(|status| status.success()));
        if geteuid().is_root() { "--reuid 65534 --regid 65534 --clear-groups" } else { "" }
    }

    /// Waits until the file holds `text` this many times.
    pub(crate) fn await_text(&self, file: &str, text: &str, times: usize) {
        let holds = || fs::read_to_string(self.path(file)).is_ok_and(|all| all.matches(text).count() >= times);
        eventually(&format!("{file} holds {text}"), holds);
    }

    pub(crate) fn summary(&self) -> Value {
        serde_json::from_str(&self.read("out/summary.json")).expect("summary.json is JSON")
    }

    /// The number in summary.json at a path such as `ssme/hops`.
    pub(crate) fn figure(&self, path: &str) -> f64 {
        number(self.summary().pointer(&format!("/{path}")).expect(path))
    }

    pub(crate) fn failed_checks(&self) -> Vec<String> {
        let findings = self.summary()["findings"].as_array().cloned().expect("a list");
        let failures = findings.iter().filter(|finding| finding["verdict"] == "fail");
        failures.map(|finding| finding["check"].as_str().expect("a name").to_owned()).collect()
    }

    /// The records of these kinds, in order.
    pub(crate) fn events(&self, kinds: &[&str]) -> Vec<Value> {
        let text = self.read("out/events.jsonl");
        let all = text.lines().map(|line| serde_json::from_str::<Value>(line).expect("each line is JSON"));
        all.filter(|record| kinds.iter().any(|kind| record["event"] == *kind)).collect()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("output is UTF-8");
        Self { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    /// Asserts the exit status, and that the output says `words`.
    #[track_caller]
    pub(crate) fn expect(self, status: i32, words: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.status == status && all.contains(words),
            "wanted {status} and {words:?}, got {}:\n{all}",
            self.status
        );
        self
    }

    #[track_caller]
    pub(crate) fn passes(self) -> Self {
        self.expect(0, "verdict    pass")
    }
}

impl From<Command> for Running {
    fn from(mut command: Command) -> Self {
        Self(Some(command.process_group(0).spawn().expect("caravan starts")))
    }
}

impl Running {
    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.0.as_ref().expect("still running").id() as i32)
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.0.as_mut().is_none_or(|child| child.try_wait().is_ok_and(|status| status.is_some()))
    }

    pub(crate) fn ctrl_c(mut self) -> Outcome {
        if !self.has_ended() {
            killpg(self.pid(), Signal::SIGINT).expect("the group exists");
        }
        self.wait()
    }

    pub(crate) fn wait(mut self) -> Outcome {
        self.0.take().expect("still running").wait_with_output().expect("caravan ends").into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = (child.kill(), child.wait());
        }
    }
}

/// The limit is there to end a hung test, not to time anything.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let since = Instant::now();
    while !holds() {
        assert!(since.elapsed() < Duration::from_secs(120), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub(crate) fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub(crate) fn children(pid: Pid) -> Vec<Pid> {
    let list = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    list.split_whitespace().map(|pid| Pid::from_raw(pid.parse().expect("a process id"))).collect()
}
