// The fleet's page and a host's. Results of runs are put straight into the store, so no VM boots.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { act, consoleTest, expectSound, expectText, MARKUP } from "./browser";
import { PATIENCE_MS, type Server } from "./server";

const DAY_MS = 86_400_000;

function sql(server: Server, statements: string): void {
  const file = join(server.state, "requal.db");
  execFileSync("sqlite3", ["-bail", "-cmd", `.timeout ${PATIENCE_MS}`, file], {
    input: statements,
  });
}

const quoted = (value: unknown) => `'${JSON.stringify(value).replaceAll("'", "''")}'`;

async function strike(server: Server, node: string, host: string): Promise<void> {
  await server.call("PUT", `/v1/clusters/default/nodes/${node}/placement`, { host });
  const episode = {
    number: 1,
    fault: "xid-119",
    device: "0000:05:00.0",
    evidence: MARKUP,
    count: 1,
  };
  const report = { version: 1, side: "guest", boot_id: "first", episodes: [episode] };
  const agent = await server.token("agent", { cluster: "default", node });
  await server.call("POST", "/v1/agent-reports", report, agent);
}

/** As a survey of an HGX board would leave it: gpu5 is faulty, a rail is slow, and a PSU is booked. */
function surveyHgx(server: Server, host: string): void {
  const parts: object[] = [{ kind: "host", name: "host", model: "SYS-821GE", serial: "S1" }];
  const wiring: Record<string, object> = {};
  const add = (kind: string, name: string, bus: number, numa_node: number, switchBus: number) => {
    const at = (it: number) => `0000:${it.toString(16).padStart(2, "0")}:00.0`;
    parts.push({
      kind,
      name,
      position: at(bus),
      serial: `SN-${name}`,
      link_speed_gts: 32,
      link_width: 16,
    });
    wiring[at(bus)] = { numa_node, bridges: [at(switchBus - 1), at(switchBus), at(switchBus + 1)] };
  };
  for (let place = 0; place < 8; ++place) {
    const bus = 0x16 + 0x1c * place;
    add("gpu", `gpu${place}`, bus + 2, place >> 2, bus);
    add("hca", `mlx5_${place}`, bus + 3, place >> 2, bus);
    add("drive", `nvme${place}`, bus + 4, place >> 2, bus);
  }
  for (let place = 0; place < 4; ++place) {
    add("nvswitch", `nvswitch${place}`, 5 + place, 0, 3);
  }
  const now = Date.now();
  const finding = {
    part: "gpu5",
    kind: "gpu",
    serial: "SN-gpu5",
    summary: "its memory corrupts data",
  };
  const levels = [391, 392, 390, 388, 381, 374, 366];
  const times_s = levels.map((_, run) => Math.round((now - (7 - run) * DAY_MS) / 1000));
  const series = {
    check: "ib-bandwidth",
    figure: "write_bandwidth",
    unit: "Gb/s",
    times_s,
    levels,
    limit: 340,
    fleet: 391,
  };
  const flags = [
    { summary: "it is slower than the fleet", measured: "366 Gb/s", expected: "391 Gb/s" },
  ];
  const history = { name: "SN-mlx5_2", host, part: "mlx5_2", flags, series: [series] };
  const run = { step: "finished", hosts: [{ name: host }] };
  sql(
    server,
    `UPDATE hosts SET state = 'quarantined', last_seen = ${quoted(parts)} WHERE name = '${host}';
     INSERT INTO host_wiring VALUES ('${host}', ${quoted(wiring)});
     INSERT INTO figure_histories VALUES ('SN-mlx5_2', 1, ${now}, ${quoted(history)});
     INSERT INTO runs VALUES ('run-1', '${host}', 'revalidate', ${quoted(run)}, '{}', 'fail', ${now - 95_000}, ${now}, '');
     INSERT INTO audit (at_ms, actor, host, action, detail) VALUES
       (${now}, 'ann', '${host}', 'run started', 'run run-1: plan revalidate'),
       (${now}, 'ann', '${host}', 'host quarantined', 'run run-1: fail; there is evidence against gpu5');
     INSERT INTO tickets (host, state, title, reproduce, faults, opened_ms, closed_ms, note, repair_proven)
       VALUES ('${host}', 'open', 'gpu5: its memory corrupts data', '', ${quoted([{ finding }])}, ${now}, 0, '', 0);`,
  );
}

consoleTest(
  "the fleet shows what needs a person, and finds hosts through its URL",
  async (visit) => {
    const { server } = visit;
    const page = await visit.signIn("viewer");
    await expectText(page, "requal host import");
    await expectSound(page, "fleet-empty");

    const rows = Array.from(
      { length: 200 },
      (_, it) => `gpu${it + 1},hgx-h100,${it < 32 ? "inference" : "training"},r${1 + (it >> 3)}`,
    );
    server.requal(
      "host",
      "import",
      server.write("hosts.csv", `name,profile,pool,rack\n${rows.join("\n")}`),
    );
    server.requal("host", "add", MARKUP, "--profile", "lab", "--pool", "training");
    sql(
      server,
      `UPDATE hosts SET state = 'available' WHERE rowid % 7 > 0 AND rack <> '';
     UPDATE hosts SET state = 'allocated', tenant = 'team-' || rack WHERE rowid % 7 > 2 AND rack <> '';`,
    );
    surveyHgx(server, "gpu9");
    server.requal("host", "hold", "gpu2", "--reason", "its chassis is open");
    await strike(server, "vm-1", "gpu4");
    await expectText(page, "Repairs to approve: 1");
    await expectText(page, "192 hosts on this page");
    const needs = page.getByRole("region", { name: "Needs a person" });
    assert.equal(
      await needs.getByRole("link", { name: "default/vm-1" }).getAttribute("href"),
      "/repairs/1",
    );
    await expectText(needs, "Quarantined hosts: 1");
    await page.getByRole("link", { name: "gpu2 available held" }).waitFor();
    await expectText(page, MARKUP);
    assert.equal(await page.locator(".injected").count(), 0);

    await page.getByRole("link", { name: "Next page" }).click();
    await expectText(page, "9 hosts on this page");
    await page.getByLabel("Search").fill("vm-1");
    await page.getByRole("link", { name: "gpu4 allocated 1 alert node vm-1" }).waitFor();
    assert.equal(new URL(page.url()).search, "?search=vm-1");
    await page.getByRole("combobox", { name: "State" }).selectOption("retired");
    await expectText(page, "No host matches");
    await page.goto("/?pool=inference");
    await expectText(page, "32 hosts");
    await expectSound(page, "fleet");

    const tenants = await visit.signIn("admin", "/", { cluster: "default" });
    assert.equal(
      await tenants.getByRole("link", { name: "its repairs" }).getAttribute("href"),
      "/repairs",
    );
  },
);

consoleTest("a host shows its parts as they are connected, and its past", async (visit) => {
  const { server } = visit;
  server.requal("host", "add", "gpu9", "--profile", "hgx-h100", "--rack", "r2");
  server.requal("host", "add", `${MARKUP}/?`, "--profile", "lab");
  surveyHgx(server, "gpu9");
  server.requal("host", "hold", "gpu9", "--owner", "ann", "--reason", MARKUP);
  const page = await visit.signIn("operator", "/hosts/GPU9");
  const branch = page
    .locator(".cpu", { hasText: "NUMA node 1" })
    .locator(".branch", { hasText: "gpu5" });
  await branch.getByRole("button", { name: /gpu5.*faulty/, pressed: true }).waitFor();
  assert.deepEqual(await branch.locator("b").allTextContents(), ["gpu5", "mlx5_5", "nvme5"]);
  assert(await page.getByRole("button", { name: "Qualify" }).isDisabled());
  await page.getByRole("button", { name: /mlx5_2.*slow/ }).press("Enter");
  await page.getByRole("img", { name: /measured from 366 to 392 Gb\/s; limit from 340/ }).waitFor();
  await expectText(
    page.getByRole("region", { name: "Timeline" }),
    "there is evidence against gpu5",
  );
  await expectSound(page, "host-hgx");

  await page.goto("/");
  await page.getByRole("link", { name: "injected" }).click();
  await expectText(page, "Its parts are not known yet");
  await expectSound(page, "host-empty");
  await page.goto("/hosts/nothing");
  await expectText(page, "no host named 'nothing'");
});

consoleTest(
  "a lab host's page follows its alerts and its run, which an operator aborts",
  async (visit) => {
    const { server } = visit;
    server.requal("lab", "up");
    server.requal("ticket", "open", "lab-1", "--summary", "its fan rattles", "--part", "PSU 2");
    const viewer = await visit.signIn("viewer", "/hosts/lab-1");
    await expectText(viewer.locator(".branch", { hasText: "Root bus" }), "nvme1");
    await expectText(viewer.locator(".loose"), "PSU 2");
    assert(await viewer.getByRole("button", { name: "Qualify" }).isDisabled());

    // A lease that another machine holds, and that the server therefore leaves alone.
    const journal = { step: "checking", hosts: [{ name: "lab-1" }] };
    sql(
      server,
      `UPDATE hosts SET state = 'validating';
     INSERT INTO runs VALUES ('run-2', 'lab-1', 'quick', ${quoted(journal)}, '{}', '', ${Date.now()}, 0, '');
     INSERT INTO leases VALUES ('lab-1', 'run-2', 1, '{"machine":"other"}', ${Date.now() + DAY_MS});`,
    );
    const page = await visit.signIn("operator", "/hosts/lab-1");
    assert.equal(
      await page.locator(".notice").getByRole("link").getAttribute("href"),
      "/runs/run-2",
    );
    await assert.rejects(
      server.call("POST", "/v1/hosts/lab-1/abort", { run: "run-1" }),
      /that run has ended/,
    );
    await act(page, "Abort");
    await expectText(viewer, "It is being aborted");
    assert(await viewer.getByRole("button", { name: "Abort" }).isDisabled());

    sql(server, "DELETE FROM leases; DELETE FROM runs; UPDATE hosts SET state = 'allocated';");
    await strike(server, "vm-1", "lab-1");
    await expectText(page.getByRole("region", { name: "Alerts" }), MARKUP);
    await expectText(page.getByRole("region", { name: "Timeline" }), "repair recommended");
    await expectSound(page, "host-lab");
  },
);
