"""The testbed's benchmarks. docs/performance.md has their method and results."""

import argparse

import emulated
import network
import results
import traffic
import width

SECTIONS = {
    section.__name__: section
    for section in [
        *(network.peer, network.scale, network.thousand, network.lateness),
        *(traffic.hop, traffic.capture, traffic.relay),
        *(width.offline, width.live, width.socket),
        *(results.reports, results.sweeps),
        emulated.netem,
    ]
}


def main() -> None:
    listing = "\n".join(f"  {name:10}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser("scripts/bench", epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("section", nargs="*", help="those below; all by default")
    names = parser.parse_args().section or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"choose from {', '.join(SECTIONS)}, not {unknown[0]}")
    for name in names:
        print(f"== {name}: {SECTIONS[name].__doc__}", flush=True)
        SECTIONS[name]()


if __name__ == "__main__":
    main()
