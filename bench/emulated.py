"""Real netem, under scripts/vm. Its times are an emulated processor's, and mean something only beside each other."""

import json
import subprocess
from statistics import median

from harness import ROOT, Json, Run, lattice, linked, prepared

SHAPED = {"radio": {"delay": "5ms", "rate": "20mbit"}, "tolerance": "1min"}


def in_the_vm(run: Run, script: str) -> str:
    """The script gets `caravan run …` as its arguments, and starts in the one folder that it can write to."""
    program = run.command()[0]
    command = [program, "run", "s.yaml", "--out", "/tmp/out", "--medium", "kernel"]
    copying = f"{script}; mkdir out && cp /tmp/out/summary.json /tmp/out/events.jsonl out"
    return subprocess.check_output(
        [ROOT / "scripts/vm", "sh", "-c", copying, "sh", *command], cwd=run.folder, text=True
    )


def netem() -> None:
    """Under emulation: a shaped link's cost at 100 and 1,000 hosts, and 300 hosts that all ping their neighbours."""
    for hosts in [100, 1000]:
        # 400 of the links, spread over all the hosts, go down together, come up and are reshaped, five times over.
        chosen = [[f"h{a}", f"h{b}"] for a, b in lattice(hosts)[:: hosts // 100]]
        events: list[Json] = []
        for lap in range(5):
            events += [{"at": f"{6 * lap + 2}s", "down": pair} for pair in chosen]
            events += [{"at": f"{6 * lap + 4}s", "up": pair} for pair in chosen]
            events += [
                {"at": f"{6 * lap + 6}s", "shape": {"between": pair, "delay": f"{6 + lap}ms"}} for pair in chosen
            ]
        with prepared({"duration": "31s", **linked(hosts), **SHAPED, "events": events}) as run:
            in_the_vm(run, '"$@" >/dev/null')
            costs = []
            for kind in ["link_up", "link_reshaped", "link_down"]:
                ends = {event["planned"]: event["t"] for event in run.events(kind) if event["planned"] > 0}
                costs.append(f"{kind} {1e6 * median(t - planned for planned, t in ends.items()) / len(chosen):.0f} us")
            print(f"{hosts} hosts: set-up {1e3 * run.summary['setup_s'] / hosts:.1f} ms a host;", ", ".join(costs))

    peers: dict[int, list[int]] = {host: [] for host in range(300)}
    for a, b in lattice(300):
        peers[a].append(b)
        peers[b].append(a)
    commands = [
        {"host": f"h{host}", "run": " && ".join(f"ping -c 1 -W 60 h{peer}" for peer in others)}
        for host, others in peers.items()
    ]
    with prepared(
        {
            "duration": "20min",
            "until": "commands_end",
            **linked(300),
            **SHAPED,
            "tolerance": "10min",
            "commands": commands,
        }
    ) as run:
        limits = in_the_vm(
            run,
            '(cd /proc/sys/net; cat ipv4/neigh/default/gc_thresh3 core/netdev_max_backlog); "$@" >/dev/null',
        )
        figures = {key: run.summary[key] for key in ["verdict", "medium_reason", "medium_dropped"]}
        print(f"300 hosts, 2,400 pings, ARP and backlog limits {' and '.join(limits.split())}:", json.dumps(figures))
