// Repairs, the breaker and the policy.
import assert from "node:assert/strict";
import { act, consoleTest, expectSound, expectText, MARKUP } from "./browser";
import { Agent, addHealthyNodes, CLUSTERS, expectForbidden } from "./faulty_nodes";
import { type Server, until } from "./server";

const POLICY = "/v1/clusters/train/policy";
const BREAKER = "/v1/clusters/train/breaker";

function repair(server: Server, id: number) {
  return server.call<Record<string, unknown>>("GET", `/v1/repairs/${id}`);
}

consoleTest(
  "an approver approves just what was shown, rejects, opens, changes and cancels repairs",
  async (visit) => {
    const { server } = visit;
    const page = await visit.signIn("approver", "/repairs", { name: "ann" });
    await expectText(page, "No repair waits for approval");
    await expectSound(page, "repairs-empty");
    await addHealthyNodes(server);
    const first = await new Agent(server, "gpu-1").report(["xid-119"]);
    const second = await new Agent(server, "gpu-2").report(["xid-120"]);
    const third = await new Agent(server, "gpu-3").report(["xid-48"]);
    const card = (id: number) => page.getByRole("article", { name: `Repair ${id}` });
    for (const text of [MARKUP, "the lightest fix for xid-119", "consent: it waits", "are kept"]) {
      await expectText(card(1), text);
    }
    await act(card(1), "Approve");
    await until("it has acted", async () => (await repair(server, 1)).phase === "rejoining");
    await first.report([], "second");
    await expectText(page.getByRole("table", { name: "Ended repairs" }), "healthy on a new boot");

    const dialog = page.getByRole("dialog");
    await card(2).getByRole("button", { name: "Approve" }).click();
    await second.report(["xid-120", "xid-79"]);
    await expectText(dialog, "has changed to migrate");
    await dialog.getByRole("button", { name: "Approve" }).click();
    await expectText(dialog, "Its action has become migrate");
    assert.equal((await repair(server, 2)).approved_by, "");
    await expectSound(page, "repairs-approve");
    await page.keyboard.press("Escape");

    await card(3).getByRole("button", { name: "Reject" }).click();
    await third.report(["xid-48", "xid-79"]);
    await expectText(dialog, "has changed to migrate");
    await dialog.getByRole("button", { name: "Reject" }).click();
    await expectText(dialog, "Its action has become migrate");
    await page.keyboard.press("Escape");
    await expectText(page, "Not done: its action has become migrate");
    await act(card(3), "Reject", () => dialog.getByLabel("Reason").fill("a known test card"));
    assert.equal((await repair(server, 3)).outcome, "a known test card");

    await act(page, "Open a repair", async () => {
      await dialog.getByLabel("Node").fill("well-0");
      await dialog.getByLabel("Evidence").fill(`slow steps ${MARKUP}`);
      await expectSound(page, "repairs-open");
    });
    await expectText(card(4), `slow steps ${MARKUP}`);
    // Shadow mode holds what is approved, so that it can still be cancelled.
    await server.call("PUT", POLICY, { text: "version: 1\nmode: shadow\nend: true" });
    let warning = "";
    await act(card(4), "Approve", async () => {
      await dialog.getByLabel("Action").selectOption("reprovision");
      await dialog.getByLabel("Skip the wait").check();
      warning = await dialog.getByText("It loses").innerText();
    });
    const { action, skips_wait, approved_by, data_lost } = await repair(server, 4);
    assert.deepEqual([action, skips_wait, approved_by], ["reprovision", true, "ann"]);
    assert.equal(warning, `It loses ${data_lost}.`);
    await expectText(page, "Held by shadow");
    await expectSound(page, "repairs");

    await page.getByLabel("Node").fill("well-0");
    await card(2).waitFor({ state: "detached" });
    assert.match(page.url(), /node=well-0/);
    await page.getByRole("link", { name: "repair 4" }).click();
    await expectText(page.getByRole("table", { name: "History" }), "reprovision with no wait");
    await expectSound(page, "repair");
    await act(page, "Cancel repair");
    assert.equal((await repair(server, 4)).phase, "cancelled");
    await page.goto("/repairs/99");
    await expectText(page, "There is no repair 99");
  },
  CLUSTERS,
);

consoleTest(
  "a viewer can change nothing, and an approver resets the breaker",
  async (visit) => {
    const { server } = visit;
    for (const node of ["gpu-1", "gpu-2", "gpu-3"]) {
      await new Agent(server, node).report(["xid-79"]);
    }
    const page = await visit.signIn("viewer", "/repairs");
    await expectText(page, "xid-79 hit 3 nodes");
    await expectText(page, "gpu-1, gpu-2, gpu-3");
    await page.getByRole("article", { name: "Repair 3" }).waitFor();
    const buttons = page.getByRole("main").getByRole("button");
    assert.deepEqual(
      new Set(await buttons.allInnerTexts()),
      new Set(["Open a repair", "Reset the breaker", "Approve", "Reject"]),
    );
    assert.equal(await page.getByRole("main").getByRole("button", { disabled: false }).count(), 0);
    await page.getByRole("button", { name: "Approve" }).first().press("Enter");
    await expectText(page.getByRole("status"), "This takes the role approver");
    await expectForbidden(page, [
      ["POST", "/v1/repairs/1/approve", { expected_action: "migrate" }],
      ["POST", "/v1/repairs/1/reject"],
      ["POST", "/v1/repairs/1/cancel"],
      ["POST", "/v1/clusters/train/repairs", { node: "gpu-1", action: "reboot" }],
      ["POST", `${BREAKER}/reset`],
      ["PUT", POLICY, { text: "version: 1\nend: true" }],
    ]);
    await page.getByRole("link", { name: "Policy" }).click();
    await page.getByLabel("migrate: all").check();
    await expectText(page, "Xid 79 (came 3 times)");
    assert(await page.getByRole("button", { name: "Save" }).isDisabled());

    const approver = await visit.signIn("approver", "/repairs?cluster=train");
    await expectText(approver, "nothing that is known");
    await expectSound(approver, "repairs-breaker");
    assert.equal((await server.call<{ is_open: boolean }>("GET", BREAKER)).is_open, true);
    await act(approver, "Reset the breaker", () => expectSound(approver, "repairs-reset"));
    await approver.getByText("The breaker of train is open").waitFor({ state: "detached" });
    assert.equal((await server.call<{ is_open: boolean }>("GET", BREAKER)).is_open, false);
  },
  CLUSTERS,
);

consoleTest(
  "an admin changes the policy, which keeps the rest of its text and overwrites nobody",
  async (visit) => {
    const { server } = visit;
    const page = await visit.signIn("admin", "/policy");
    await expectText(page, "This cluster has no fault to replay");
    await expectSound(page, "policy-empty");

    const entries = `automatic:
  - {faults: [95, 109]}  # ${MARKUP}
  - {nodes: "batch-*", up_to: migrate}
  - {detectors: nvsentinel}`;
    const textWith = (more: string) => `version: 1\n${entries}\n${more}end: true\n`;
    await server.call("PUT", POLICY, { text: textWith("") });
    await new Agent(server, "gpu-1").report(["xid-119"]);
    await expectText(page, "requests of nvsentinel");
    assert(await page.getByRole("checkbox", { name: "reboot: all" }).evaluate(isPartlyTicked));

    await page.getByLabel("Search").fill("xid 119");
    await expectText(page, "Automatic on batch-*");
    await page.getByLabel("Xid 119").press("Space");
    await page.getByLabel("Search").fill("uncontained");
    await page.getByLabel("Xid 95").uncheck();
    await page.getByLabel("Wait for idle").fill("2000");
    await expectText(page, "The wait must be from 0 to 24 h");
    await page.getByLabel("Wait for idle").fill("45");
    await expectText(page, "Xid 119 (came 1 time)");
    await expectText(page.getByRole("row", { name: "Approvals" }), "−1");
    await page.getByLabel("Search").fill("");
    await expectText(page, "only shown as alerts");
    await page.getByRole("button", { name: "Xids", exact: true }).first().click();
    await page.getByLabel("Xid 46").waitFor();
    await expectSound(page, "policy");

    const dialog = page.getByRole("dialog");
    await page.getByRole("button", { name: "Save" }).click();
    await expectText(dialog, "+ wait: {limit: 45 min}");
    await server.call("PUT", POLICY, { text: textWith("guards: {per_pool: 2}\n") });
    await expectText(dialog, "The policy has changed since this was shown");
    await dialog.getByRole("button", { name: "Save" }).click();
    await expectText(dialog, "so nothing was saved");
    await expectSound(page, "policy-save");
    await dialog.getByRole("button", { name: "Back" }).click();

    await expectText(page, "3 unsaved changes");
    await page.reload();
    await act(page, "Save");
    assert.equal(
      (await server.call<{ text: string }>("GET", POLICY)).text,
      textWith("guards: {per_pool: 2}\nwait: {limit: 45 min}\n").replace("95, 109", "109, 119"),
    );
    await until("it goes ahead", async () => (await repair(server, 1)).approved_by === "policy");

    await page.getByLabel("Shadow mode").check();
    await act(page, "Save");
    await expectText(page.locator(".badge"), "shadow mode");

    // An edit that was undone must not come back, and undo a colleague's.
    await page.getByLabel("Shadow mode").uncheck();
    await page.getByLabel("Shadow mode").check();
    await server.call("PUT", POLICY, { text: textWith("") });
    await page.getByRole("checkbox", { name: "Shadow mode", checked: false }).waitFor();
  },
  CLUSTERS,
);

function isPartlyTicked(box: HTMLInputElement): boolean {
  return box.indeterminate;
}
