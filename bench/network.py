"""Building networks and changing their links."""

import subprocess
import time
from pathlib import Path
from statistics import median, quantiles

from harness import ROOT, Json, freeing_s, lattice, linked, mininet, prepared, program, ran

SHAPES: dict[str, Json] = {"ideal": {}, "20 Mbit/s": {"radio": {"rate": "20mbit"}}}


def idle(hosts: int) -> Json:
    return {"duration": "1ms", **linked(hosts)}


def flapping(hosts: int, period_us: int, duration_us: int) -> Json:
    """Each link goes down and comes up once in each period, at evenly spread times."""
    pairs, half = lattice(hosts), f"{period_us / 2}us"
    links = [
        {
            "between": [f"h{a}", f"h{b}"],
            "schedule": {"from": f"{period_us / 2 * index / len(pairs)}us", "up": half, "down": half},
        }
        for index, (a, b) in enumerate(pairs)
    ]
    return {"duration": f"{duration_us}us", "hosts": hosts, "links": links}


def build_times(scenario: Json, repeats: int) -> tuple[float, float, str]:
    """The medians of the set-up and of the whole command, and the medium."""
    runs = []
    for _ in range(repeats):
        with ran(scenario) as run:
            runs.append((run.summary["setup_s"], run.wall_s, run.summary["medium"]))
    return median(run[0] for run in runs), median(run[1] for run in runs), runs[0][2]


def changes_per_s(scenario: Json) -> float:
    """They are due far faster than they can be made, and are timed from the start to the last one's record."""
    with ran(scenario, "--medium", "kernel") as run:
        times = [event["t"] for event in run.events("link_up", "link_down") if event["planned"] > 0]
        return float(len(times) / times[-1])


def peer() -> None:
    """100 hosts and 400 links, beside Mininet."""
    for name, shape in SHAPES.items():
        theirs = [mininet(100, bool(shape), 800) for _ in range(3)]
        setup, whole, medium = build_times(idle(100) | shape, 9)
        build_s, whole_s = median(one.build_s for one in theirs), median(one.whole_s for one in theirs)
        print(f"{name} links, on the {medium} medium:")
        print(f"  build {setup:.3f} s, Mininet {build_s:.1f} s: {build_s / setup:.0f}x")
        print(f"  whole command {whole:.3f} s, Mininet {whole_s:.1f} s: {whole_s / whole:.0f}x")
        if not shape:
            ours = median(changes_per_s(flapping(100, 2000, 100_000)) for _ in range(3))
            rate = median(one.changes_per_s for one in theirs)
            print(f"  {ours:.0f} link changes a second, Mininet {rate:.0f}: {ours / rate:.0f}x")


def scale() -> None:
    """Building 100, 1,000 and 4,000 hosts with four links each."""
    least = None
    for hosts, repeats in [(100, 9), (1000, 5), (4000, 3)]:
        setup, whole, _ = build_times(idle(hosts), repeats)
        least, freeing = least or setup, freeing_s(idle(hosts))
        print(
            f"{hosts} hosts: build {setup:.3f} s ({setup / least:.1f}x), whole {whole:.3f} s, freeing {freeing:.2f} s"
        )


def lateness() -> None:
    """1,000 link changes a second for ten minutes."""
    with ran(flapping(100, 800_000, 600_000_000), "--medium", "kernel") as run:
        minutes: list[list[float]] = [[] for _ in range(10)]
        for event in run.events("link_up", "link_down"):
            minutes[min(int(event["planned"] / 60), 9)].append(1e3 * (event["t"] - event["planned"]))
        print(f"{run.summary['links']['changes']} changes, late by {run.summary['links']['lateness_ms']} ms")
        print("  each minute's median:", *(f"{median(minute):.3f}" for minute in minutes))
        print("  each minute's p99:", *(f"{quantiles(minute, n=100)[98]:.3f}" for minute in minutes))


def pss_kb(process: int) -> int:
    """Of a process and all its descendants."""
    lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
    children = (
        child for task in Path(f"/proc/{process}/task").iterdir() for child in (task / "children").read_text().split()
    )
    return next(int(line.split()[1]) for line in lines if line.startswith("Pss:")) + sum(
        pss_kb(int(one)) for one in children
    )


def thousand() -> None:
    """1,000 moving hosts that run ssME with tickets over QUIC."""
    with prepared({}) as run:
        command = [program("caravan"), "run", str(ROOT / "studies/thousand.yaml"), "--out", str(run.out)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as caravan:
            time.sleep(50)
            pss = pss_kb(caravan.pid)
        summary = run.summary
        first_links = {frozenset((event["a"], event["b"])) for event in run.events("link_up") if event["planned"] == 0}
        met = [event["t"] for event in run.events("neighbour_up")][int(2 * len(first_links) * 0.99)]
        phases = [event["t"] for event in run.events("phase")]
        print(f"nodes ready in {summary['setup_s']:.1f} s; connections for 99% of the first links {met:.1f} s later")
        print(
            f"  {len(phases)} phases of {summary['ssme']['hops_per_phase'] or 0:.0f} hops, ending at",
            *(f"{t:.1f}" for t in phases[:4]),
        )
        print(f"  {pss / 1e6 * 1.024:.2f} MB (PSS) a host, the orchestrator included; {summary['verdict']}")
        print(f"  links late by {summary['links']['lateness_ms']} ms; {summary['machine']}")
