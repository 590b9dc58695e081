"""What frames cost: a token's hop, the capture and the relay."""

import shlex
import subprocess
import tempfile
from statistics import median

from harness import Json, program, ran

PAIR: Json = {"duration": "1min", "until": "commands_end", "hosts": ["a", "b"], "links": [["a", "b"]]}
RING = 20
LINKS = [[f"h{host}", f"h{(host + 1) % RING}"] for host in range(RING)]


def token_hop(*options: str) -> tuple[float, int]:
    """The median phase's microseconds a hop, and a token's bytes. No pace holds p0 back."""
    with ran({"duration": "4s", "hosts": RING, "links": LINKS, "ssme": {"g": 1e6}}, *options) as run:
        ends, figures = [event["t"] for event in run.events("phase")], run.summary["ssme"]
        phase = median(later - earlier for earlier, later in zip(ends, ends[1:]))
        return 1e6 * phase / figures["hops_per_phase"], round(figures["bytes_per_phase"] / figures["hops_per_phase"])


def bare_hop(size: int) -> float:
    with tempfile.TemporaryDirectory() as keys:
        subprocess.run([program("hop"), "issue", keys, str(RING)], check=True)
        ring = shlex.join(["exec", program("hop"), "ring", keys, str(RING), str(size), "2000"])
        commands = [{"host": f"h1..h{RING - 1}", "run": ring, "daemon": True}, {"host": "h0", "run": ring}]
        scenario = {"duration": "1min", "until": "commands_end", "hosts": RING, "links": LINKS, "commands": commands}
        with ran(scenario, "--no-capture") as run:
            return float(run.output("h0", 1))


def hop() -> None:
    """A token's hop round 20 hosts, beside a bare quinn message of its size; and with the capture on."""
    rounds = []
    for _ in range(7):
        token, size = token_hop("--no-capture")
        rounds.append((token, bare_hop(size), token_hop()[0]))
    token, bare, captured = (median(times) for times in zip(*rounds))
    print(f"a hop of {size} bytes: token {token:.1f} us, bare quinn {bare:.1f} us: {token / bare:.2f}x")
    print(f"  with the capture on {captured:.1f} us: {captured / token - 1:+.1%}")


def stream(rate: str, size: int, settings: Json, *options: str) -> Json:
    """Five seconds of UDP from a to b. Returns the summary, with what the two ends counted."""
    frames = shlex.quote(program("frames"))
    commands = [
        {"host": "b", "run": f"{frames} count"},
        {"host": "a", "at": "200ms", "run": f"{frames} send b {rate} 5 {size}"},
    ]
    with ran(PAIR | {"commands": commands} | settings, *options) as run:
        return run.summary | dict(run.output("b", 0)) | dict(run.output("a", 1))


def capture() -> None:
    """The capture at 50,000 frames a second, and its cost to a sender that goes as fast as it can."""
    roomy = {"capture": {"limit": "100GB"}}
    for size in [100, 1400]:
        seen = stream("50000", size, roomy)
        print(f"{size} bytes: {seen['sent']} sent, {seen['received']} received, capture {seen['capture']}")
    pairs = [(stream("inf", 100, roomy, "--no-capture"), stream("inf", 100, roomy)) for _ in range(5)]
    off, on = (median(seen["sent"] / 5 for seen in runs) for runs in zip(*pairs))
    dropped = sum(captured["capture"]["dropped"] for _, captured in pairs)
    print(f"flat out: {off:.0f} frames a second, {on:.0f} with the capture on: {on / off - 1:+.1%}; {dropped} dropped")
    print(f"TCP on an ideal link: {bulk('--no-capture'):.1f} Gbit/s, {bulk():.1f} with the capture on")


def bulk(*options: str) -> float:
    commands = [
        {"host": "b", "run": "exec iperf -s", "daemon": True, "ready": "ss -ltn | grep :5001"},
        {"host": "a", "run": "iperf -c b -t 2 -y C | cut -d, -f9"},
    ]
    with ran(PAIR | {"commands": commands}, *options) as run:
        return float(run.output("a", 1)) / 1e9


def relay() -> None:
    """A link with a delay of 5 ms on the relay, with the capture on. Delays are from send() to recv()'s return."""
    for rate, size in [("100", 100), ("100000", 100), ("100000", 1400), ("200000", 100)]:
        seen = stream(rate, size, {"radio": {"delay": "5ms"}}, "--medium", "relay")
        print(
            f"{rate} frames a second of {size} bytes: {seen['sent']} sent, {seen['received']} received, "
            f"{seen['medium_dropped']} dropped; "
            f"late by {seen['p50_ms'] - 5:.3f} ms (p50), {seen['p99_ms'] - 5:.3f} ms (p99)"
        )
