"""Every command, and the node's socket, on a small input and on one ten times the usual."""

import json
import shlex
import subprocess
import sys
import time
from statistics import median

from harness import ROOT, Json, prepared, program, ran, settle, timed


def moving(hosts: int, seconds: int, speed: tuple[int, int] = (1, 5)) -> Json:
    """About nine neighbours each."""
    side = f"{165 * hosts**0.5:.0f}m"
    mobility = {"connected": True, "random_waypoint": {"area": [side, side], "speed": list(speed)}}
    return {"duration": f"{seconds}s", "hosts": hosts, "radio": {"delay": "2ms"}, "mobility": mobility}


def selling(vans: int, seconds: int) -> Json:
    names = [f"van{number}" for number in range(vans)]
    items = {"stock": {"kind": "escrow", "value": 10**9, "share": 10**6}, "bills": {"kind": "records"}}
    sale = {
        "host": "all",
        "at": "1s",
        "every": "100ms",
        "until": f"{seconds - 2}s",
        "tx": ["add stock -1", "append bills sale"],
    }
    compacts = {
        "server": "depot",
        "stations": ["mast"],
        "items": items,
        "script": [{"host": "all", "hoard": "stock"}, sale],
    }
    return {
        "duration": f"{seconds}s",
        "hosts": ["depot", "mast", *names],
        "links": [["mast", name] for name in names],
        "compacts": compacts,
    }


def milliseconds(*arguments: str, repeats: int = 9) -> str:
    return f"{1e3 * median(timed([program('caravan'), *arguments]) for _ in range(repeats)):.1f} ms"


def peak_mb(*arguments: str) -> str:
    command = ["/usr/bin/time", "--quiet", "--format=%M", program("caravan"), *arguments]
    return f"{int(subprocess.run(command, capture_output=True, check=False).stderr) / 1024:.0f} MB"


def offline() -> None:
    """plan, sim, check, localize and doctor."""
    for name, scenario in [
        ("ssME, 10 hosts, 1 min", moving(10, 60) | {"ssme": {"hold": "1ms"}}),
        ("ssME, 50 hosts, 10 min", moving(50, 600) | {"ssme": {"hold": "1ms"}}),
        ("ssME, 50 hosts, 100 min", moving(50, 6000) | {"ssme": {"hold": "1ms"}}),
        ("ssME, 500 hosts, 10 min", moving(500, 600) | {"ssme": {"hold": "1ms"}}),
        ("compacts, 4 hosts, 1 min", selling(4, 60)),
        ("compacts, 10 hosts, 10 min", selling(10, 600)),
        ("compacts, 10 hosts, 100 min", selling(10, 6000)),
    ]:
        with ran(scenario, driver="sim") as run:
            out, size = str(run.out), (run.out / "events.jsonl").stat().st_size / 1e6
            print(
                f"{name}: plan {milliseconds('plan', str(run.folder / 's.yaml'))}; sim {run.wall_s:.2f} s; "
                f"check of {size:.0f} MB {milliseconds('check', out, repeats=1)} in {peak_mb('check', out)}; "
                f"{run.summary['verdict']}"
            )
    for size in [2, 200]:
        names = [f"x{number}" for number in range(size)]
        with prepared({"constraints": [" + ".join(names) + " <= 1000"], "point": dict.fromkeys(names, 1)}) as run:
            print(f"localize, {size} variables: {milliseconds('localize', str(run.folder / 's.yaml'))}")
    print(f"doctor: {milliseconds('doctor', repeats=3)}")


def live() -> None:
    """run, exec and ctl, with a node and a daemon on every host."""
    for hosts in [5, 50, 500]:
        daemon = {"host": "all", "daemon": True, "run": "exec sleep 1000", "ready": "true"}
        with prepared(
            moving(hosts, 3600) | {"until": "interrupted", "ssme": {"hold": "5ms"}, "commands": [daemon]}
        ) as run:
            with subprocess.Popen(run.command(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
                out = str(run.out)
                timed([program("caravan"), "ctl", out, "--wait", "1min", "hosts"])
                time.sleep(2 + hosts / 100)
                times = [f"exec {milliseconds('exec', out, 'h1', 'true')}"]
                for order in ["links", "down h1 h2", "move h1 0 0", "restart h1"]:
                    times.append(f"{order.split()[0]} {milliseconds('ctl', out, *order.split())}")
                for order in ["pause all", "resume all", "restart all", "stop"]:
                    times.append(f"{order} {milliseconds('ctl', out, *order.split(), repeats=1)}")
            print(f"{hosts} hosts: set-up {run.summary['setup_s']:.3f} s;", "; ".join(times))
        settle(hosts)


def socket() -> None:
    """The node's socket and its two clients, on a host that has made few transactions and on one that has made many."""
    client = shlex.join([sys.executable, "-B", str(ROOT / "bench/client.py")])
    for before in [0, 100_000]:
        scenario: Json = selling(2, 600)
        scenario |= {"until": "commands_end", "ssme": {"members": ["mast", "van0"]}}
        scenario["compacts"]["script"].pop()
        scenario["commands"] = [{"host": "van0", "at": "1s", "run": f"{client} {before}"}]
        with ran(scenario) as run:
            print(f"after {before} transactions:", json.dumps(run.output("van0", 0)), run.summary["verdict"])
