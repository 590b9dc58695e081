"""Runs on a host, and times its node's socket. It prints one JSON object, of medians in milliseconds.

    client.py TRANSACTIONS_TO_MAKE_FIRST
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

SALE = {"op": "tx", "ops": ["add stock -1", "append bills sale"]}


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(1e3 * median(times), 3)


def main(before: int) -> None:
    node = socket.socket(socket.AF_UNIX)
    node.connect(os.environ["CARAVAN_SOCKET"])
    replies = node.makefile()

    def ask(requests: list[dict[str, object]], expected: str) -> None:
        node.sendall("".join(json.dumps(request) + "\n" for request in requests).encode())
        for _ in requests:
            while (event := json.loads(line := replies.readline())["event"]) == "waiting":
                pass
            if event != expected:
                sys.exit(line)

    def sell(count: int) -> None:
        ask([{**SALE, "id": os.urandom(8).hex()} for _ in range(count)], "final")

    def lock() -> None:
        ask([{"op": "lock"}], "granted")
        ask([{"op": "unlock"}], "unlocked")

    def command(*arguments: str) -> float:
        return milliseconds(
            lambda: subprocess.run(["caravan-node", *arguments], stdout=subprocess.DEVNULL, check=True), 50
        )

    for _ in range(before // 100):
        sell(100)
    on_the_socket = {
        "tx": milliseconds(lambda: sell(1), 500),
        "100 tx": milliseconds(lambda: sell(100), 20),
        "lock": milliseconds(lock, 50),
    }
    commands = {"tx": command("tx", "add stock -1"), "inquire": command("inquire"), "lock": command("lock", "true")}
    print(json.dumps({"socket": on_the_socket, "commands": commands}))
    # For the server to catch up.
    time.sleep(2)


if __name__ == "__main__":
    main(int(sys.argv[1]))
