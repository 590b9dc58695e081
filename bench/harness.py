"""Starts Caravan and Mininet, and reads what they leave."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ROOT = Path(__file__).resolve().parent.parent


@cache
def program(name: str) -> str:
    """The release build of `caravan`, or of one of the workspace's benches."""
    target = ["--bin", name] if name == "caravan" else ["--bench", name]
    command = ["cargo", "build", "--release", "--workspace", "--quiet", "--message-format=json", *target]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    return str(
        next(each["executable"] for each in messages if each.get("executable") and each["target"]["name"] == name)
    )


def lattice(hosts: int) -> list[tuple[int, int]]:
    """Each host is linked to the next four, round a ring."""
    return [(host, (host + step) % hosts) for host in range(hosts) for step in range(1, 5)]


def linked(hosts: int) -> Json:
    return {"hosts": hosts, "links": [[f"h{a}", f"h{b}"] for a, b in lattice(hosts)]}


@dataclass
class Run:
    folder: Path
    wall_s: float = 0

    @property
    def out(self) -> Path:
        return self.folder / "out"

    @property
    def summary(self) -> Json:
        return dict(json.loads((self.out / "summary.json").read_bytes()))

    def command(self, *options: str, driver: str = "run") -> list[str]:
        return [program("caravan"), driver, str(self.folder / "s.yaml"), "--out", str(self.out), *options]

    def events(self, *kinds: str) -> Iterator[Json]:
        with (self.out / "events.jsonl").open() as lines:
            yield from (json.loads(line) for line in lines if any(f'"event":"{kind}"' in line for kind in kinds))

    def output(self, host: str, command: int) -> Any:
        return json.loads((self.out / "hosts" / host / f"command-{command}.out").read_bytes())


@contextmanager
def prepared(scenario: Json) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "s.yaml").write_text(json.dumps(scenario))
        yield Run(Path(folder))


def timed(command: list[str]) -> float:
    """Any verdict is a result, and a refusal is not."""
    start = time.monotonic()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    return time.monotonic() - start


@contextmanager
def ran(scenario: Json, *options: str, driver: str = "run") -> Iterator[Run]:
    with prepared(scenario) as run:
        run.wall_s = timed(run.command(*options, driver=driver))
        yield run
        if driver == "run":
            settle(run.summary["hosts"])


def settle(hosts: int) -> None:
    """Lets the kernel finish freeing one run's namespaces before the next is timed. `freeing_s` says how long."""
    time.sleep(0.3 + hosts / 500 + (hosts / 900) ** 2)


def freeing_s(scenario: Json) -> float:
    """How long the kernel holds a run's network namespaces after the command has returned.

    The run is made in a user namespace, whose own limit on network namespaces is then lowered to one. Making another
    succeeds only when all the run's are gone.
    """
    script = """
        "$@" >/dev/null || exit
        echo $EPOCHREALTIME; echo 1 >/proc/sys/user/max_net_namespaces
        until unshare --net true 2>/dev/null; do sleep 0.005; done; echo $EPOCHREALTIME"""
    with prepared(scenario) as run:
        command = ["unshare", "--user", "--map-root-user", "bash", "-c", script, "bash", *run.command()]
        ended, freed = subprocess.check_output(command, text=True).replace(",", ".").split()
        return float(freed) - float(ended)


@dataclass
class Peer:
    build_s: float
    whole_s: float
    changes_per_s: float


def mininet(hosts: int, shaped: bool, changes: int) -> Peer:
    """In namespaces of its own, where it is root of nothing else, and which end with it. So it needs no `mn -c`."""
    apart = [
        "unshare",
        "--user",
        "--map-root-user",
        "--net",
        "--mount",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]
    peer = [
        sys.executable,
        "-B",
        str(ROOT / "bench/peer.py"),
        str(hosts),
        "shaped" if shaped else "ideal",
        str(changes),
    ]
    start = time.monotonic()
    times = json.loads(subprocess.check_output([*apart, "sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin "$@"', "sh", *peer]))
    whole_s = time.monotonic() - start - times["left_out_s"]
    settle(hosts)
    return Peer(times["built"] - start, whole_s, changes / times["changing_s"])
