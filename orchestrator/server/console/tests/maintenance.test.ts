// Campaigns, tickets, spares and the audit log.
import assert from "node:assert/strict";
import { act, consoleTest, expectSound, expectText, MARKUP } from "./browser";
import type { Server } from "./server";

// They are held, so that no campaign tries to boot a VM on one.
function addHeldHosts(server: Server, names: string[]): void {
  const rows = names.map((name) => `${name},lab,training,r1,qemu+tcp://127.0.0.1:1/system\n`);
  server.requal(
    "host",
    "import",
    server.write("hosts.csv", `name,profile,pool,rack,uri\n${rows.join("")}`),
  );
  for (const name of names) {
    server.requal("host", "hold", name, "--reason", MARKUP);
  }
}

consoleTest("with nothing in them, the pages say so", async (visit) => {
  const page = await visit.signIn("viewer", "/audit?host=none");
  await expectText(page, "No entry matches");
  await expectSound(page, "audit-empty");
  for (const [section, words] of [
    ["Campaigns", "No campaign has run"],
    ["Tickets", "There is no open ticket"],
    ["Spares", "There is no spare, and no minimum"],
  ] as const) {
    await page.getByRole("link", { name: section }).press("Enter");
    await expectText(page, words);
    await expectSound(page, `${section.toLowerCase()}-empty`);
    assert.equal(await page.getByRole("main").getByRole("button", { disabled: false }).count(), 0);
  }
  await page.goto("/tickets/7");
  await expectText(page, "There is no ticket 7");
});

consoleTest(
  "a ticket is opened, acknowledged and closed, and the audit log has it",
  async (visit) => {
    addHeldHosts(visit.server, ["gpu001", "gpu002"]);
    await visit.server.call("POST", "/v1/tickets", { host: "gpu002", summary: "a fan rattles" });
    const page = await visit.signIn("operator", "/tickets");
    await act(page, "Open a ticket", async (dialog) => {
      await dialog.getByLabel("Host").fill("gpu01");
      await dialog.getByLabel("What is wrong").fill(MARKUP);
      await page.keyboard.press("Enter");
      await expectText(dialog, "no host named 'gpu01'");
      await expectSound(page, "tickets-dialog");
      await dialog.getByLabel("Host").fill("gpu001");
    });
    await expectText(page.getByRole("table"), MARKUP);
    await expectSound(page, "tickets");

    await page.getByRole("link", { name: "ticket 2" }).click();
    await act(page, "Acknowledge");
    await page.getByRole("button", { name: "Acknowledge" }).waitFor({ state: "detached" });
    await expectSound(page, "ticket");
    await act(page, "Close", async (dialog) => {
      await dialog.getByLabel("What was done").selectOption("reseated");
      await dialog.getByLabel("Note").fill("RMA 5531");
    });
    await expectText(page, "RMA 5531");
    const ticket = await visit.server.call<Record<string, string>>("GET", "/v1/tickets/2");
    assert.deepEqual([ticket.state, ticket.resolution], ["closed", "reseated"]);

    await page.getByRole("link", { name: "Audit" }).click();
    await expectText(page, "a fan rattles");
    await page.getByLabel("Host").fill("gpu001");
    await page.waitForURL("**/audit?host=gpu001");
    await page.getByText("a fan rattles").waitFor({ state: "detached" });
    await expectText(page.getByRole("table"), MARKUP);
    await expectText(page.getByRole("table"), "operator-1");
    await expectSound(page, "audit");
  },
);

consoleTest("a spare is added, tested and used, and the stock follows", async (visit) => {
  addHeldHosts(visit.server, ["gpu001"]);
  await visit.server.call("POST", "/v1/spares", { serial: "1654", kind: "gpu", model: "H100 SXM" });
  const page = await visit.signIn("operator", "/spares");
  const stock = page.getByRole("table", { name: "Stock" });
  await act(page, "Set a minimum", async (dialog) => {
    await dialog.getByLabel("Kind").fill("psu");
    await dialog.getByLabel("Minimum").fill("1");
  });
  await act(page, "Add a spare", async (dialog) => {
    await dialog.getByLabel("Serial").fill("PSU/1");
    await dialog.getByLabel("Kind").fill("psu");
    await dialog.getByLabel("Where it is kept").fill(MARKUP);
  });
  const row = page.getByRole("row", { name: "PSU/1" });
  await expectText(row, MARKUP);
  await expectText(stock, "low");
  await expectSound(page, "spares");
  await act(row, "Record a test");
  await expectText(stock, "enough");
  await act(row, "Use", (dialog) => dialog.getByLabel("Host").fill("gpu001"));
  await expectText(stock, "low");
  const part = await visit.server.call<{ host: string }>("GET", "/v1/parts/PSU%2F1");
  assert.equal(part.host, "gpu001");
});

consoleTest("a campaign is previewed, started, followed and voided", async (visit) => {
  addHeldHosts(visit.server, ["gpu001", "gpu002", "gpu003"]);
  const nightly = { cron: "0 1 29 2 *", zone: "Europe/Oslo", spec: { pool: "training" } };
  await visit.server.call("PUT", "/v1/campaign-schedules/leap", nightly);
  const page = await visit.signIn("approver", "/campaigns");
  await act(page, "Start a campaign", async (dialog) => {
    await dialog.getByLabel("Hosts").fill("gpu[001-002]");
    await dialog.getByRole("button", { name: "See who is in scope" }).click();
    await expectText(dialog, "2 hosts in scope. 2 must wait: it is held.");
    await expectSound(page, "campaigns-dialog");
  });
  await expectText(page, "2 not reached");
  await expectText(page, "Europe/Oslo");
  await expectSound(page, "campaigns");

  await page.getByRole("link", { name: "campaign 1" }).click();
  await expectText(page.getByRole("table", { name: "Hosts" }), "gpu002");
  await expectSound(page, "campaign");
  await act(page, "Void", (dialog) => dialog.getByLabel("Reason").fill(MARKUP));
  await expectText(page, /^voided$/);
  await expectText(page, MARKUP);
});
