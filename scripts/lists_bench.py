"""Times every list and import at two sizes of fleet, with no server and through one."""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from engine_bench import Api, free_port, patiently
from fleet_bench import name_of, post_reports

TARGET_GROWTH = 2  # of a command's cost for each host, from the smaller fleet to the larger
LONGEST_COMMAND_S = 600
PSUS_A_HOST = 5
MODES = ("alone", "served")
# In this order, on an empty store. What follows # only tells rows apart.
IMPORTS = ["host import hosts.csv", "host import hosts.csv # again",
           "part import parts.csv --dry-run", "part import parts.csv",
           "part import parts.csv # again", "spare import spares.csv"]
EXPORTS = ["host export", "part export", "spare export"]
LISTS = ["host list", "pool list", "ticket list", "part list", "spare list", "window list",
         "window backlog", "report", "drift", "campaign list", "campaign show 1 --hosts",
         "image list", "trend", "cluster list", "node list", "alert list", "token list",
         "repair list --limit 1000000", "audit --limit 1000000", "events", "history"]


@dataclass
class Cost:
    wall_s: float
    cpu_s: float  # with the server's
    peak_mb: float
    server_peak_mb: float


class Site:
    """A state folder, and perhaps a server on it. No host has a URI, so none is ever contacted."""

    def __init__(self, requal: Path, folder: Path, name: str) -> None:
        self.requal, self.folder, self.state = requal, folder, folder / name
        self.port = free_port()
        self.server: subprocess.Popen[bytes] | None = None
        self.token = ""

    @contextmanager
    def serving(self) -> Iterator[None]:
        with subprocess.Popen(
            [self.requal, "--state", self.state, "serve", "--config", self.folder / "server.yaml",
             "--listen", f"127.0.0.1:{self.port}"], stderr=subprocess.DEVNULL
        ) as self.server:
            try:
                self.token = json.loads(patiently((self.state / "server.json").read_text))["token"]
                yield
            finally:
                self.server.terminate()
        self.server = None

    def server_cpu_s(self) -> float:
        if not self.server:
            return 0
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def take_server_peak_mb(self) -> float:
        """Since the last call."""
        if not self.server:
            return 0
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        Path(f"/proc/{self.server.pid}/clear_refs").write_text("5")
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def await_idle_server(self) -> None:
        deadline, before_s = time.monotonic() + LONGEST_COMMAND_S, -1.0
        while self.server_cpu_s() - before_s > 0.2 and time.monotonic() < deadline:
            before_s = self.server_cpu_s()
            time.sleep(2)

    def run(self, command: str) -> Cost | None:
        """Nothing if it is refused, as an older release refuses some commands in one mode."""
        # Through a server, the command has a folder of its own, as on another machine.
        where = {"REQUAL_STATE": str(self.state)} if not self.server else {
            "REQUAL_STATE": str(self.folder / "elsewhere"), "REQUAL_TOKEN": self.token,
            "REQUAL_SERVER": f"http://127.0.0.1:{self.port}"}
        own = {key: value for key, value in os.environ.items() if not key.startswith("REQUAL_")}
        self.take_server_peak_mb()
        began, server_before_s = time.monotonic(), self.server_cpu_s()
        # A child of this script would inherit its peak of memory.
        done = subprocess.run(
            ["timeout", str(LONGEST_COMMAND_S), "/usr/bin/time", "--quiet", "--format=%U %S %M",
             self.requal, *command.partition("#")[0].split()], cwd=self.folder, env=own | where,
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
        wall_s = time.monotonic() - began
        if done.returncode not in (0, 2):
            raise OSError(f"`{command}` ended with {done.returncode}: {done.stderr}")
        *errors, usage = done.stderr.splitlines()
        if done.returncode == 2:
            print(f"`{command}` was refused:", *errors, file=sys.stderr)
            return None
        user_s, system_s, peak_kib = map(float, usage.split())
        return Cost(wall_s, user_s + system_s + self.server_cpu_s() - server_before_s,
                    peak_kib * 1024 / 1e6, self.take_server_peak_mb())

    def execute(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        with closing(sqlite3.connect(self.state / "requal.db", timeout=60)) as database, database:
            database.executemany(statement, rows)


def write_inputs(folder: Path, size: int) -> None:
    (folder / "server.yaml").write_text("version: 1\nrequests_a_second: 1000000\nend: true")
    sheets = {
        "hosts.csv": ("name,profile,pool,rack", (
            f"{name_of(host)},hgx-h100,training,r{host // 8}" for host in range(size))),
        "parts.csv": ("serial,kind,model,vendor,warranty_end,host,position", (
            f"PSU{host:06}X{slot},psu,PWS-3K06G,Acme,2030-{host % 12 + 1:02}-15,{name_of(host)},"
            f"{slot}" for host in range(size) for slot in range(PSUS_A_HOST))),
        "spares.csv": ("serial,kind,model,location,passed", (
            f"FAN{each:06},fan,F-{each % 7},shelf {each % 40},yes" for each in range(size)))}
    for name, (header, lines) in sheets.items():
        with (folder / name).open("w") as file:
            file.write(header + "\n")
            file.writelines(line + "\n" for line in lines)


def survey_of(host: int) -> list[dict[str, str]]:
    return [{"kind": kind, "name": f"{kind}{index}", "serial": f"{kind.upper()}{host:06}X{index}",
             "position": f"0000:{bus + index:02x}:00.0", "model": f"Model of {kind}",
             "firmware": "1.1" if host % 50 == 0 else "1.2"}
            for kind, bus in (("gpu", 0x18), ("hca", 0x40), ("drive", 0x80)) for index in range(8)]


def add_surveys(site: Site, size: int) -> None:
    """To adopt a host, or to run on one, takes a real host."""
    site.execute("UPDATE hosts SET state = 'allocated', last_seen = ? WHERE name = ?",
                 ((json.dumps(survey_of(host)), name_of(host)) for host in range(size)))


def add_tickets(site: Site, size: int) -> None:
    now_ms = int(time.time() * 1000)

    def row(host: int) -> tuple[object, ...]:
        faults = [{"finding": part | {"verdict": "fail", "check": "gpu-memory", "code": "corrupt",
                                      "part": part["name"], "summary": "a word was read wrongly"}}
                  for part in survey_of(host)[:2]]
        return name_of(host), json.dumps(faults), now_ms

    site.execute("INSERT INTO tickets (host, state, title, reproduce, faults, opened_ms, closed_ms,"
                 " note, repair_proven) VALUES (?, 'open', 'gpu0 and gpu1 corrupt their memory',"
                 " '', ?, ?, 0, '', 0)", map(row, range(size)))


def add_slow_parts(site: Site, size: int) -> None:
    """One host in ten has a GPU that is flagged, with a month of its speeds."""
    now_s = int(time.time())

    def row(host: int) -> tuple[object, ...]:
        series = {"check": "gpu-memory", "figure": "bandwidth", "unit": "B/s", "usual": 3e12,
                  "times_s": list(range(now_s - 30 * 86400, now_s, 86400)), "levels": [2e12] * 30}
        name = f"GPU{host:06}X0"
        return name, now_s * 1000, json.dumps(
            {"name": name, "host": name_of(host), "part": "gpu0", "measured_ms": now_s * 1000,
             "flags": [{"check": "gpu-memory", "part": "gpu0", "summary": "it has slowed"}],
             "series": [series]})

    site.execute("INSERT INTO figure_histories (name, is_flagged, measured_ms, record) VALUES"
                 " (?, 1, ?, ?)", map(row, range(0, size, 10)))


def add_nodes(site: Site, size: int) -> None:
    """Each has a token. One in ten has an alert, and so a repair."""
    def enrol(hosts: range) -> list[str]:
        api, secrets = Api(site.port, site.token), []
        for host in hosts:
            node = f"vm-{name_of(host)}"
            api.call("PUT", f"/v1/clusters/default/nodes/{node}/placement", {"host": name_of(host)})
            wanted = {"name": node, "role": "agent", "cluster": "default", "node": node}
            secrets.append(api.call("POST", "/v1/tokens", wanted)["secret"])
        return secrets

    with ThreadPoolExecutor(10) as pool:
        shares = list(pool.map(enrol, [range(first, size, 10) for first in range(10)]))
    episode = {"number": 1, "fault": "xid-79", "device": "0000:18:00.0", "count": 1}
    body = json.dumps({"version": 1, "side": "guest", "boot_id": "first", "episodes": [episode]})
    post_reports(site.port, ((secret, body.encode()) for secret in shares[0]))


Costs = dict[tuple[str, int, str], list[Cost | None]]  # by command, size and mode


def time_imports(requal: Path, folder: Path, size: int, costs: Costs) -> Site:
    """Returns the site that was filled with no server."""
    sites = [Site(requal, folder, mode) for mode in MODES]
    for site in sites:
        shutil.rmtree(site.state, ignore_errors=True)

    def import_all(site: Site) -> None:
        for command in IMPORTS:
            costs.setdefault((command, size, site.state.name), []).append(site.run(command))
            if command == IMPORTS[0]:
                add_surveys(site, size)

    import_all(sites[0])
    with sites[1].serving():
        import_all(sites[1])
    return sites[0]


def time_lists(site: Site, size: int, rounds: int, costs: Costs) -> None:
    def list_all(mode: str) -> None:
        for command in (EXPORTS + [it + form for it in LISTS for form in ("", " --json")]) * rounds:
            costs.setdefault((command, size, mode), []).append(site.run(command))

    for command in ("campaign start --pool training", "campaign pause 1",
                    "window add --pool training --at 2090-01-01 --for 1h --reason cables"):
        site.run(command)
    add_tickets(site, size)
    add_slow_parts(site, size)
    with site.serving():
        add_nodes(site, size)
        site.await_idle_server()
        list_all("served")
    list_all("alone")


def median_of(rounds: list[Cost | None]) -> Cost | None:
    taken = [astuple(cost) for cost in rounds if cost]
    return Cost(*(statistics.median(each) for each in zip(*taken))) if taken else None


def summarise(costs: Costs, small: int, large: int) -> bool:
    met = True
    print(f"{'':46}{'with no server':>24}{'through a server':>34}")
    print(f"{'command':39}{'hosts':>7}" + f"{'s':>8}{'CPU s':>8}{'MB':>8}" * 2 + f"{'its MB':>10}")
    for command in dict.fromkeys(key[0] for key in costs):
        medians = {(size, mode): median_of(costs[command, size, mode])
                   for size in (small, large) for mode in MODES}
        for size in (small, large):
            line = f"{command:39}{size:7}"
            for mode in MODES:
                cost = medians[size, mode]
                line += (f"{cost.wall_s:8.2f}{cost.cpu_s:8.2f}{cost.peak_mb:8.0f}" if cost
                         else f"{'refused':>24}")
            print(line + (f"{cost.server_peak_mb:10.0f}" if cost else ""))
        for mode in MODES:
            few, many = medians[small, mode], medians[large, mode]
            met = met and few is not None and many is not None and (
                many.cpu_s / large <= TARGET_GROWTH * max(few.cpu_s, 0.05) / small)
    print("CPU time counts the server's too. The target is that no command is refused, and that"
          f" none costs over {TARGET_GROWTH} times as much a host in the larger fleet.")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True,
                        help="its bin/requal may be of an older release")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--hosts", type=int, default=10_000,
                        help="of the larger fleet, which is ten times the smaller; at most 10,000")
    arguments = parser.parse_args()
    if not 100 <= arguments.hosts <= 10_000 or arguments.rounds < 1:
        parser.error("--hosts must be from 100 to 10,000, and --rounds at least 1")
    build = arguments.build.resolve()
    sizes = arguments.hosts // 10, arguments.hosts
    costs: Costs = {}
    for size in sizes:
        # In the build folder, since /tmp may be memory.
        with tempfile.TemporaryDirectory(dir=build) as name:
            write_inputs(Path(name), size)
            for _ in range(arguments.rounds):
                site = time_imports(build / "bin/requal", Path(name), size, costs)
            time_lists(site, size, arguments.rounds, costs)
    return 0 if summarise(costs, *sizes) else 1


if __name__ == "__main__":
    sys.exit(main())
