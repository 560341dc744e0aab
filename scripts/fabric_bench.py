"""Compares `requal fabric scan` with ibnetdiscover and ibqueryerrors, in turns, on ibsim."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from host_bench import read_arguments
from scan_bench import Usage, measure

RAILS = 8
SIZES = {"tenth": (26, 13), "whole": (256, 32)}  # hosts, and hosts of a pod
TIME_TARGET = 1.0
GROWTH_TARGET = 1.2  # of the growth in ports
# At their best: with as many queries at once as ours, and one discovery for both.
PEERS = "ibnetdiscover -o 8 --cache found && ibqueryerrors --skip-sl --load-cache found"


def net_file(hosts: int, pod: int) -> str:
    """Each pod has a leaf for each rail, and each leaf a cable to each spine."""
    cables = [(f"gpu{host} mlx5_{rail}", 1, f"leaf{host // pod * RAILS + rail}", host % pod + 1)
              for host in range(hosts) for rail in range(RAILS)]
    cables += [(f"leaf{leaf}", pod + spine + 1, f"spine{spine}", leaf + 1)
               for leaf in range(hosts // pod * RAILS) for spine in range(pod)]
    ports: dict[str, str] = {}
    for one, port, other, far_port in cables:
        ports[one] = ports.get(one, "") + f'[{port}] "{other}"[{far_port}] w=4\n'
        ports[other] = ports.get(other, "") + f'[{far_port}] "{one}"[{port}] w=4\n'
    return "".join(f'{"Hca 1" if " " in name else "Switch 64"} "{name}"\n{lines}\n'
                   for name, lines in ports.items())


@contextmanager
def routed_fabric(hosts: int, pod: int, is_used: bool) -> Iterator[None]:
    """On a used one, one port of each switch has counted errors."""
    text = net_file(hosts, pod)
    if is_used:
        names = [line.split('"')[1] for line in text.splitlines() if line.startswith("Switch")]
        text += "".join(f'do PerformanceSet "{name}"[1] PortCounters.SymbolErrorCounter=7\n'
                        for name in names)
    Path("fabric.net").write_text(text)
    os.environ.update(IBSIM_SOCKNAME=f"requal-{time.time_ns()}", SIM_HOST="gpu0 mlx5_0",
                      OSM_TMP_DIR=".", OSM_CACHE_DIR=".", REQUAL_STATE=f"state-{time.time_ns()}")
    log = Path("ibsim.log")
    with log.open("w") as file, subprocess.Popen(
            ["stdbuf", "-oL", "ibsim", "-s", "-N", "4096", "fabric.net"], stdin=subprocess.PIPE,
            stdout=file, stderr=file) as simulator:
        try:
            deadline = time.monotonic() + 60
            while "simulator ready" not in log.read_text() and time.monotonic() < deadline:
                time.sleep(0.05)
            measure(["ibsim-run", "opensm", "-o", "-f", "opensm.log"], Path("out"))
            yield
        finally:
            simulator.kill()


def median_of(runs: list[Usage]) -> Usage:
    return Usage(statistics.median(run.seconds for run in runs), max(run.peak_mb for run in runs))


def compare(program: Path, hosts: int, rounds: int) -> tuple[Usage, Usage]:
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(measure(["ibsim-run", program, "fabric", "scan", "--json"], Path("out")))
        answer = json.loads(Path("out").read_text())
        if (answer["links"], answer["verdict"]) != (2 * hosts * RAILS, "pass"):
            raise RuntimeError(f"the scan went wrong: {answer}")
        theirs.append(measure(["ibsim-run", "sh", "-c", PEERS], Path("out")))
        if "## Summary" not in Path("out").read_text():
            raise RuntimeError("ibqueryerrors did not end")
    return median_of(ours), median_of(theirs)


def main() -> int:
    arguments = read_arguments(__doc__, rounds=9)
    program = arguments.build.resolve() / "bin/requal"
    is_met = True
    print(f"{'ports':>6}{'counters':>10}{'requal s':>10}{'peers s':>9}{'ratio':>7}{'MB':>6}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for is_used in (False, True):
            figures = {}
            for size, (hosts, pod) in SIZES.items():
                with routed_fabric(hosts, pod, is_used):
                    ours, theirs = figures[size] = compare(program, hosts, arguments.rounds)
                print(f"{4 * hosts * RAILS:>6}{'used' if is_used else 'clean':>10}"
                      f"{ours.seconds:>10.3f}{theirs.seconds:>9.3f}"
                      f"{ours.seconds / theirs.seconds:>7.2f}{ours.peak_mb:>6.0f}")
            small = figures["tenth"][0]
            most = GROWTH_TARGET * SIZES["whole"][0] / SIZES["tenth"][0]
            is_met &= (ours.seconds <= TIME_TARGET * theirs.seconds
                       and ours.seconds <= most * small.seconds
                       and ours.peak_mb <= most * small.peak_mb)
    print(f"The targets are a ratio of at most {TIME_TARGET:g} on the whole, and at most "
          f"{most:.0f} times the time and memory of the tenth.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
