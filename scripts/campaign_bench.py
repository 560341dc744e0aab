"""The CPU time of a campaign's commands, and of its planner, at two sizes of fleet."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from engine_bench import free_port

SIZES = (1000, 10_000)
TARGET_COST_RATIO = 2  # of one host in the larger fleet to one in the smaller


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(requal: Path, folder: Path, size: int, rounds: int) -> dict[str, float]:
    """The hosts have no URI, so the planner weighs each of them and starts no VM."""
    program: list[str | Path] = [requal, "--state", folder / f"state-{size}", "--json"]

    def call(*words: str | Path) -> bytes:
        return subprocess.run([*program, *words], check=True, capture_output=True,
                              timeout=600).stdout

    def cpu_s(*words: str) -> float:
        began_s = children_cpu_s()
        call(*words)
        return children_cpu_s() - began_s

    inventory = folder / "hosts.csv"
    inventory.write_text("name,profile,pool,rack\n" + "".join(
        f"gpu{number:06},hgx-h100,p,r{number // 8}\n" for number in range(size)))
    call("host", "import", inventory)
    call("campaign", "start", "--pool", "p")
    server = subprocess.Popen([*program, "serve", "--listen", f"127.0.0.1:{free_port()}"],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 600
        while json.loads(call("campaign", "list"))["campaigns"][0]["state"] != "finished":
            if time.monotonic() > deadline:
                raise TimeoutError("the campaign did not finish")
            time.sleep(1)
    finally:
        began_s = children_cpu_s()
        server.kill()
        server.wait(60)
    figures = {"a server that plans it": children_cpu_s() - began_s}
    for command in ("list", "show 1", "show 1 --hosts", "start --pool p --dry-run"):
        figures[f"campaign {command}"] = statistics.median(
            cpu_s("campaign", *command.split()) for _ in range(rounds))
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    requal = arguments.build / "bin/requal"
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(requal, Path(folder), size, arguments.rounds) for size in SIZES)
    print(f"{'CPU seconds, with hosts:':36}{SIZES[0]:8}{SIZES[1]:8}")
    for name in small:
        print(f"{name:36}{small[name]:8.3f}{large[name]:8.3f}")
    most = TARGET_COST_RATIO * SIZES[1] / SIZES[0]
    return int(any(large[name] > most * small[name] for name in small))


if __name__ == "__main__":
    sys.exit(main())
