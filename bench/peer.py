"""Mininet's side of the comparison. It prints one JSON object, and is only for harness.mininet to start.

    peer.py HOSTS ideal|shaped CHANGES
"""

import json
import sys
import time

from mininet.link import Link, TCLink
from mininet.log import setLogLevel
from mininet.net import Mininet

from harness import lattice


def main(hosts: int, shaped: bool, changes: int) -> None:
    # Otherwise its first act is to raise the machine's sysctls.
    Mininet.inited = True
    # It would print a harmless warning of tc's for each end of each shaped link.
    setLogLevel("critical")
    net = Mininet(controller=None, link=TCLink if shaped else Link)
    for host in range(hosts):
        net.addHost(f"h{host}")
    pairs = [(f"h{a}", f"h{b}") for a, b in lattice(hosts)]
    for a, b in pairs:
        net.addLink(a, b, **({"bw": 20} if shaped else {}))
    net.start()
    built = time.monotonic()

    for change in range(changes):
        lap, index = divmod(change, len(pairs))
        net.configLinkStatus(*pairs[index], "up" if lap % 2 else "down")
    changed = time.monotonic()
    # It reports a failed tc only in its log, and would then be timed on less work.
    if shaped and "htb" not in net.get("h0").cmd("tc qdisc"):
        sys.exit("Mininet could not shape its links on this kernel")
    checked = time.monotonic()
    net.stop()
    print(json.dumps({"built": built, "changing_s": changed - built, "left_out_s": checked - built}))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "shaped", int(sys.argv[3]))
