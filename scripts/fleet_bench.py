"""Loads a server with simulated agents over HTTP, at two sizes of fleet, beside bare commits."""

import argparse
import json
import random
import selectors
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from engine_bench import Api, free_port, patiently

TARGET_SIGNALS_A_SECOND = 20_000
TARGET_MB = {10_000: 200, 100_000: 1500}
TARGET_COST_RATIO = 2
AGENTS_AT_ONCE = 64
TROUBLED_HOSTS = 1000
REPORTS_A_ROUND = 10_000
PAGES_A_ROUND = 40
# A signal for each GPU and each rail of a host.
BATCH = [("pcie-corrected-errors", f"0000:{bus:02x}:00.0") for bus in range(0x18, 0x20)] + [
    ("rail-errors", f"mlx5_{rail}") for rail in range(8)
]
VERSIONS = [{"of": f"mlx5_{rail}", "model": "MT4129", "version": "28.43.1014"} for rail in range(8)]


@dataclass
class Figures:
    """Each list has one figure for each round."""

    signals_a_second: dict[int, list[float]] = field(default_factory=dict)  # by batch
    heartbeats_a_second: list[float] = field(default_factory=list)
    cpu_s_a_signal: list[float] = field(default_factory=list)
    page_s: dict[str, list[float]] = field(default_factory=dict)


def name_of(number: int) -> str:
    return f"gpu{number:06}"


def report(signals: int, count: int) -> bytes:
    """Each signal has been counted once more than in the report before."""
    now_ms = int(time.time() * 1000)
    episodes = [
        {"number": number + 1, "source": "kernel", "fault": fault, "device": device,
         "evidence": f"{device}: a corrected error was counted", "count": count,
         "first_ms": now_ms - 1000, "last_ms": now_ms, "is_latched": True,
         "recent": [{"at_ms": now_ms, "count": count}]}
        for number, (fault, device) in enumerate(BATCH[:signals])
    ]
    return json.dumps({"version": 1, "boot_id": "first", "sent_ms": now_ms, "uptime_ms": 10**7,
                       "episodes": episodes, "versions": VERSIONS}).encode()


def post_reports(port: int, reports: Iterable[tuple[str, bytes]]) -> None:
    """As agents do, each on a new connection. Returns once all are acknowledged."""
    waiting = iter(reports)
    with selectors.DefaultSelector() as selector:
        while True:
            while len(selector.get_map()) < AGENTS_AT_ONCE and (each := next(waiting, None)):
                agent = socket.socket()
                agent.connect(("127.0.0.1", port))
                agent.sendall(
                    f"POST /v1/agent-reports HTTP/1.1\r\nhost: bench\r\nconnection: close\r\n"
                    f"authorization: Bearer {each[0]}\r\n"
                    f"content-length: {len(each[1])}\r\n\r\n".encode() + each[1])
                selector.register(agent, selectors.EVENT_READ, agent)
            if not selector.get_map():
                return
            if not (ready := selector.select(60)):
                raise TimeoutError("the server does not answer")
            for key, _ in ready:
                answer = key.data.recv(4096)
                if not answer.startswith(b"HTTP/1.1 204"):
                    raise OSError(f"a report was refused: {answer!r}")
                selector.unregister(key.data)
                key.data.close()


class Fleet:
    """A server whose hosts each have a node, and an agent on both."""

    def __init__(self, stack: ExitStack, requal: Path, folder: Path, size: int) -> None:
        self.size, self.port, self.state = size, free_port(), folder / f"state-{size}"
        self.figures = Figures()
        self.count = 0
        inventory = folder / "hosts.csv"
        inventory.write_text("name,profile,rack\n" + "".join(
            f"{name_of(number)},hgx-h100,r{number // 8}\n" for number in range(size)))
        program: list[str | Path] = [requal, "--state", self.state]
        subprocess.run([*program, "host", "import", inventory], check=True, capture_output=True,
                       timeout=600)
        with sqlite3.connect(self.state / "requal.db") as database:  # to adopt takes a real host
            database.execute("UPDATE hosts SET state = 'allocated'")
        database.close()
        self.server = subprocess.Popen(
            [*program, "serve", "--config", folder / "server.yaml", "--listen",
             f"127.0.0.1:{self.port}"], stderr=subprocess.DEVNULL)
        stack.callback(self.server.wait, 60)
        stack.callback(self.server.kill)
        self.admin = json.loads(patiently((self.state / "server.json").read_text))["token"]
        with ThreadPoolExecutor(8) as pool:
            shares = pool.map(self.enrol, [range(first, size, 8) for first in range(8)])
            self.secrets = dict(each for share in shares for each in share)
        heartbeat = report(0, 0)
        post_reports(self.port, ((it, heartbeat) for both in self.secrets.values() for it in both))
        # All in the later half, so that a page of the earlier one is alike in any fleet.
        self.troubled = random.Random(1).sample(range(size // 2, size), TROUBLED_HOSTS)

    def enrol(self, numbers: range) -> list[tuple[int, list[str]]]:
        api = Api(self.port, self.admin)
        secrets = []
        for number in numbers:
            name = name_of(number)
            api.call("PUT", f"/v1/clusters/default/nodes/vm-{name}/placement", {"host": name})
            wanted = [{"name": name, "host": name},
                      {"name": f"vm-{name}", "cluster": "default", "node": f"vm-{name}"}]
            made = [api.call("POST", "/v1/tokens", {"role": "agent", **it}) for it in wanted]
            secrets.append((number, [token["secret"] for token in made]))
        return secrets

    def reports(self, signals: int, total: int) -> Iterator[tuple[str, bytes]]:
        for _ in range(total // len(self.troubled)):
            self.count += 1
            body = report(signals, self.count)
            yield from ((self.secrets[number][0], body) for number in self.troubled)

    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / 100

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def time_signals(self, signals: int) -> None:
        post_reports(self.port, self.reports(signals, len(self.troubled)))  # raises the alerts
        began, cpu_before_s = time.monotonic(), self.cpu_s()
        post_reports(self.port, self.reports(signals, REPORTS_A_ROUND))
        total = signals * REPORTS_A_ROUND
        rates = self.figures.signals_a_second.setdefault(signals, [])
        rates.append(total / (time.monotonic() - began))
        if signals == len(BATCH):
            self.figures.cpu_s_a_signal.append((self.cpu_s() - cpu_before_s) / total)

    def time_heartbeats(self) -> None:
        body = report(0, 0)
        quiet = random.choices(range(self.size // 2), k=REPORTS_A_ROUND)
        began = time.monotonic()
        post_reports(self.port, ((self.secrets[number][number % 2], body) for number in quiet))
        self.figures.heartbeats_a_second.append(REPORTS_A_ROUND / (time.monotonic() - began))

    def time_pages(self) -> None:
        api = Api(self.port, self.admin)
        for path, prefix in (("hosts", ""), ("clusters/default/nodes", "vm-"), ("alerts", "host/")):
            times = []
            for page in range(PAGES_A_ROUND):
                place = page * self.size // (3 * PAGES_A_ROUND)
                after = prefix + name_of(place + (self.size // 2 if path == "alerts" else 0))
                began = time.monotonic()
                api.send("GET", f"/v1/{path}?after={after}")
                api.connection.sock.recv(1, socket.MSG_PEEK)
                times.append(time.monotonic() - began)
                if not api.answer()["next"]:
                    raise OSError(f"a page of {path} was not full")
            self.figures.page_s.setdefault(path, []).append(statistics.median(times))

    def expect_durable(self) -> None:
        """The server is killed, and each last count must be on disk."""
        self.server.kill()
        self.server.wait(60)
        database = sqlite3.connect(self.state / "requal.db")
        for number in self.troubled:
            query = "SELECT record FROM engine_records WHERE kind = 'host' AND name = ?"
            record = json.loads(database.execute(query, [name_of(number)]).fetchone()[0])
            counts = [each["count"] for each in record["chart"]["report"]["episodes"]]
            if counts.count(self.count) != len(BATCH):
                raise OSError(f"acknowledged signals of {name_of(number)} were lost")


def bare_commits_a_second(folder: Path) -> float:
    commits, body = 500, report(1, 1)
    database = sqlite3.connect(folder / "bare.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                           "CREATE TABLE IF NOT EXISTS t (a)")
    began = time.monotonic()
    for _ in range(commits):
        database.execute("INSERT INTO t VALUES (?)", [body])
    return commits / (time.monotonic() - began)


def summarise(small: Fleet, large: Fleet, peaks_mb: list[float], bare: float) -> bool:
    median = statistics.median
    met = True
    print(f"SQLite alone, with a commit for each signal: {bare:,.0f} a second")
    for fleet, peak_mb in zip((small, large), peaks_mb):
        most_mb = TARGET_MB.get(fleet.size, float("inf"))
        print(f"{fleet.size:,} hosts: {peak_mb:,.0f} MB at most; the target is {most_mb:,}")
        for signals, rates in fleet.figures.signals_a_second.items():
            print(f"  {signals} in a report: {median(rates):,.0f} durable signals a second,"
                  f" {median(rates) / bare:.1f} times SQLite alone")
        print(f"  none in a report: {median(fleet.figures.heartbeats_a_second):,.0f} a second")
        rate = median(fleet.figures.signals_a_second[len(BATCH)])
        met = met and peak_mb <= most_mb and rate >= TARGET_SIGNALS_A_SECOND
    costs = {"CPU time of a signal": (small.figures.cpu_s_a_signal, large.figures.cpu_s_a_signal)}
    for path, times in small.figures.page_s.items():
        costs[f"a page of {path}"] = (times, large.figures.page_s[path])
    for name, (few, many) in costs.items():
        print(f"{name}: {1000 * median(few):.3f} ms, and in the larger fleet"
              f" {median(many) / median(few):.2f} times that")
        met = met and median(many) <= TARGET_COST_RATIO * median(few)
    print(f"The targets are {TARGET_SIGNALS_A_SECOND:,} signals a second, and costs within"
          f" {TARGET_COST_RATIO} times.")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--hosts", type=int, default=100_000,
                        help="of the larger fleet; at least 20,000")
    arguments = parser.parse_args()
    if arguments.hosts < 20 * TROUBLED_HOSTS:
        parser.error("--hosts is too small")
    build = arguments.build.resolve()
    # In the build folder, since /tmp may be memory.
    with tempfile.TemporaryDirectory(dir=build) as name, ExitStack() as stack:
        folder = Path(name)
        (folder / "server.yaml").write_text("version: 1\nrequests_a_second: 1000000\nend: true")
        fleets = [Fleet(stack, build / "bin/requal", folder, size)
                  for size in (arguments.hosts // 10, arguments.hosts)]
        bare = []
        for signals in (1, len(BATCH)):
            for _ in range(arguments.rounds):
                bare.append(bare_commits_a_second(folder))
                for fleet in fleets:
                    fleet.time_signals(signals)
                    fleet.time_pages()
        for fleet in fleets * arguments.rounds:
            fleet.time_heartbeats()
        peaks_mb = [fleet.peak_mb() for fleet in fleets]
        for fleet in fleets:
            fleet.expect_durable()
    return 0 if summarise(fleets[0], fleets[1], peaks_mb, statistics.median(bare)) else 1


if __name__ == "__main__":
    sys.exit(main())
