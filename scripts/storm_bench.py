"""Measures how the engine's costs grow with its open repairs, and heartbeats beside /healthz."""

import argparse
import itertools
import json
import resource
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from engine_bench import Api, free_port, patiently

TARGET_COST_RATIO = 2
TARGET_SHARE_OF_HEALTHZ = 0.5
FEW = 100
PROBES = 20  # nodes whose faults come and go
CONNECTIONS = 8
STORED_WITHIN_S = 3
STORED_EVERY_S = 10
VERSIONS = [{"of": "kernel", "version": "6.1.0"}, {"of": "nvidia", "version": "580.1"}] + [
    {"of": f"mlx5_{rail}", "model": "MT4129", "version": "28.43.1014"} for rail in range(8)
]
HEALTHZ = b"GET /healthz HTTP/1.1\r\nhost: bench\r\n\r\n"


def report(secret: str, has_fault: bool) -> bytes:
    episode = {"number": 1, "source": "rails", "fault": "rail-down", "device": "mlx5_0",
               "evidence": "its port is down", "is_condition": True, "count": 60,
               "first_ms": 10**6, "last_ms": 2 * 10**6}
    body = json.dumps({"version": 1, "boot_id": "first", "side": "guest", "sent_ms": 2 * 10**6,
                       "uptime_ms": 2 * 10**6, "episodes": [episode] * has_fault,
                       "versions": VERSIONS}, separators=(",", ":"))
    return (f"POST /v1/agent-reports HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer {secret}\r\n"
            f"content-length: {len(body)}\r\n\r\n{body}").encode()


def send_all(port: int, requests: Iterable[bytes], at_once: int = CONNECTIONS) -> None:
    waiting = iter(requests)
    with selectors.DefaultSelector() as selector, ExitStack() as stack:
        for request in itertools.islice(waiting, at_once):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
            client.sendall(request)
            selector.register(client, selectors.EVENT_READ, client)
        while selector.get_map():
            if not (ready := selector.select(60)):
                raise TimeoutError("the server does not answer")
            for key, _ in ready:
                if not (answer := key.data.recv(4096)).startswith(b"HTTP/1.1 20"):
                    raise OSError(f"a request was refused: {answer!r}")
                if following := next(waiting, None):
                    key.data.sendall(following)
                else:
                    selector.unregister(key.data)


class Storm:
    """A server with so many open repairs. Its costs are in seconds of its own CPU time."""

    def __init__(self, stack: ExitStack, requal: Path, folder: Path, repairs: int) -> None:
        self.repairs, self.port, self.state = repairs, free_port(), folder / f"state-{repairs}"
        self.argv: list[str | Path] = [requal, "--state", self.state, "serve", "--config",
                                       folder / "server.yaml", "--listen", f"127.0.0.1:{self.port}"]
        stack.callback(self.stop)
        self.start()
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            shares = pool.map(self.enrol, [range(first, repairs + PROBES, CONNECTIONS)
                                           for first in range(CONNECTIONS)])
            secrets = [each for share in shares for each in share]
        self.probes = secrets[:PROBES]
        self.heartbeats = [report(secret, True) for secret in secrets[PROBES:]]
        send_all(self.port, [report(secret, False) for secret in secrets])
        send_all(self.port, self.heartbeats)
        found = Api(self.port, self.admin).call("GET", "/v1/clusters")["clusters"][0]
        if found["open_repairs"] != repairs:
            raise OSError(f"{found['open_repairs']} repairs are open, and not {repairs}")

    def start(self) -> None:
        (self.state / "server.json").unlink(missing_ok=True)
        self.server = subprocess.Popen(self.argv, stderr=subprocess.DEVNULL)
        self.admin = json.loads(patiently((self.state / "server.json").read_text))["token"]
        patiently(lambda: send_all(self.port, [HEALTHZ]))

    def stop(self) -> None:
        self.server.kill()
        self.server.wait(60)

    def enrol(self, numbers: range) -> list[str]:
        api = Api(self.port, self.admin)
        return [api.call("POST", "/v1/tokens", {"name": name, "role": "agent", "node": name,
                                                "cluster": "default"})["secret"]
                for name in (f"gpu{number:06}" for number in numbers)]

    def cpu_s(self) -> float:
        return time.clock_gettime((~self.server.pid << 3) | 2)

    def measure(self, requests: list[bytes], at_once: int = CONNECTIONS) -> tuple[float, float]:
        """Requests a second, and the cost of each."""
        began, cpu_before_s = time.monotonic(), self.cpu_s()
        send_all(self.port, requests, at_once)
        return (len(requests) / (time.monotonic() - began),
                (self.cpu_s() - cpu_before_s) / len(requests))

    def report_s(self) -> float:
        """Each opens a repair or withdraws it, in a commit of its own."""
        return self.measure([report(secret, has_fault) for secret in self.probes * 10
                             for has_fault in (True, False)], 1)[1]

    def heartbeat_s(self) -> float:
        send_all(self.port, self.heartbeats[:FEW])
        return self.measure(self.heartbeats[:FEW] * 100)[1]

    def restart_s(self) -> float:
        self.stop()
        self.start()
        return self.cpu_s()

    def beside_healthz(self) -> tuple[float, float, float, float, float]:
        """The rate and cost of each; and that of a heartbeat with its later storing."""
        send_all(self.port, self.heartbeats)
        time.sleep(STORED_WITHIN_S + STORED_EVERY_S)
        cpu_before_s = self.cpu_s()
        send_all(self.port, self.heartbeats)
        time.sleep(STORED_WITHIN_S)
        stored_s = (self.cpu_s() - cpu_before_s) / self.repairs
        return (*self.measure(self.heartbeats * 2), *self.measure([HEALTHZ] * (2 * self.repairs)),
                stored_s)


def replay_s(requal: Path, folder: Path, standing: int, passing: int, answer: str) -> float:
    """Faults that stand open their repairs, and then others come and go."""
    faults = [{"node": f"gpu{number}", "fault": "xid-119", "start_ms": 10**12}
              for number in range(standing)]
    faults += [{"node": f"probe{number % PROBES}", "fault": "xid-119",
                "start_ms": 10**12 + 10 * number + 1, "end_ms": 10**12 + 10 * number + 5}
               for number in range(passing)]
    (folder / "trace.json").write_text(json.dumps({"version": 1, "faults": faults}))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([requal, "replay", folder / "trace.json", "--answer-time", answer],
                   check=True, stdout=subprocess.DEVNULL, timeout=600)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def medians(rounds: list[Iterable[float]]) -> list[float]:
    return [statistics.median(each) for each in zip(*rounds)]


def compare(what: str, sizes: tuple[int, int], cost_s: Callable[[int], float], rounds: int) -> bool:
    few, many = medians([list(map(cost_s, sizes)) for _ in range(rounds)])
    print(f"{what}: {1e6 * few:.0f} us with {sizes[0]:,} open repairs, {1e6 * many:.0f} us with"
          f" {sizes[1]:,}: {many / few:.2f} times; the target is within {TARGET_COST_RATIO}.",
          flush=True)
    return many / few <= TARGET_COST_RATIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--repairs", type=int, default=10_000)
    arguments = parser.parse_args()
    requal = arguments.build.resolve() / "bin/requal"
    most: int = arguments.repairs
    # In the build folder, since /tmp may be memory.
    with tempfile.TemporaryDirectory(dir=arguments.build.resolve()) as name, ExitStack() as stack:
        folder = Path(name)
        (folder / "server.yaml").write_text("version: 1\nrequests_a_second: 100000\nend: true")
        storms = {size: Storm(stack, requal, folder, size) for size in {FEW, most // 10, most}}
        rate, cost_s, healthz_rate, healthz_s, stored_s = medians(
            [storms[most].beside_healthz() for _ in range(arguments.rounds)])
        print(f"Heartbeats with no news: {rate:,.0f} a second, and /healthz {healthz_rate:,.0f}:"
              f" {rate / healthz_rate:.2f} of it; the target is {TARGET_SHARE_OF_HEALTHZ} or more.")
        print(f"They took {1e6 * cost_s:.0f} us of the server's CPU, and /healthz"
              f" {1e6 * healthz_s:.0f}. With its later storing, one took {1e6 * stored_s:.0f}.")

        def replayed_fault_s(size: int) -> float:
            """Nobody answers, so that all the repairs stay open."""
            return (replay_s(requal, folder, size, 5 * most, "30d")
                    - replay_s(requal, folder, size, 0, "30d")) / (5 * most)

        costs: list[tuple[str, int, Callable[[int], float]]] = [
            ("A report", FEW, lambda size: storms[size].report_s()),
            ("A heartbeat", FEW, lambda size: storms[size].heartbeat_s()),
            ("A replayed fault", FEW, replayed_fault_s),
            ("A replayed storm that people answer, for each fault", FEW,
             lambda size: replay_s(requal, folder, size, 0, "30min") / size),
            ("A restart, for each repair", most // 10,
             lambda size: storms[size].restart_s() / size)]
        are_met = [compare(what, (few, most), cost, arguments.rounds) for what, few, cost in costs]
    return 0 if all(are_met) and rate / healthz_rate >= TARGET_SHARE_OF_HEALTHZ else 1


if __name__ == "__main__":
    sys.exit(main())
