"""What is made of runs afterwards: reports, and sweeps."""

import shutil
import subprocess
from statistics import median

from harness import ROOT, prepared, program, ran, timed
from width import moving, selling


def reports() -> None:
    """The size of report.html, and its times in Chromium."""
    subprocess.run("scripts/setup pages && npm ci --silent", shell=True, cwd=ROOT, check=True)
    slowly = {"ssme": {"hold": "20ms"}, "node": {"beacon": "2s"}}
    for name, scenario in [
        ("ssME, 10 hosts, 1 min", moving(10, 60) | {"ssme": {"hold": "1ms"}}),
        ("ssME, 50 hosts, 1 h", moving(50, 3600) | {"ssme": {"hold": "1ms"}}),
        ("ssME, 1,000 hosts, 1 h", moving(1000, 3600) | slowly),
        ("the same at 5 to 15 m/s", moving(1000, 3600, (5, 15)) | slowly),
        ("compacts, 10 hosts, 1 h", selling(10, 3600)),
    ]:
        with ran(scenario, driver="sim") as run:
            check, both = (timed([program("caravan"), verb, str(run.out)]) for verb in ["check", "report"])
            history, page = (run.out / file for file in ["events.jsonl", "report.html"])
            print(
                f"{name}: {run.summary['links']['changes']} link changes, "
                f"history {history.stat().st_size / 1e6:.0f} MB, "
                f"page {page.stat().st_size / 1e6:.2f} MB, check {check:.2f} s, check and draw {both:.2f} s, ",
                end="",
                flush=True,
            )
            subprocess.run(
                ["node", "bench/page.js", shutil.which("chromium") or "", page.as_uri()], cwd=ROOT, check=True
            )


def sweeps() -> None:
    """What a sweep adds to its runs."""
    for name, scenario, seeds in [("tiny", moving(3, 1), 2000), ("50 hosts, 5 min", moving(50, 300), 20)]:
        with prepared(scenario | {"ssme": {"hold": "1ms"}}) as run:
            caravan, file = program("caravan"), str(run.folder / "s.yaml")
            one = [caravan, "sim", file, "--no-report"]
            alone = median(timed([*one, f"--seed={seed}", f"--out={run.folder}/{seed}"]) for seed in range(9))
            first, again = (timed([caravan, "sweep", file, f"--seeds={seeds}", f"--out={run.out}"]) for _ in range(2))
            print(f"{name}: one sim {alone:.4f} s; {seeds} in a sweep {first:.2f} s; once they are done {again:.2f} s")
