// A real qualification, from the button to the report.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { act, consoleTest, expectSound, expectText } from "./browser";
import { expectForbidden } from "./faulty_nodes";

const RUN_LIMIT_MS = 240_000;
const PLAN = "version: 1\nchecks: [storage-smart, storage-verify]\nend: true\n";

/** From the host's page. The run's page is not loaded again, so all that it shows came live. */
async function qualifyAndWatch(page: Page, verdict: string): Promise<void> {
  await act(page, "Qualify", (dialog) => dialog.getByLabel("Take no second host").check());
  await page.locator(".notice").getByRole("link").click();
  await page.getByRole("progressbar").waitFor();
  await page.getByRole("button", { name: "Download report" }).waitFor({ timeout: RUN_LIMIT_MS });
  await expectText(page.locator(".heading").first(), verdict);
  await expectText(page, "Emulated hardware");
}

async function openReport(page: Page): Promise<Page> {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download report" }).click(),
  ]);
  const report = await page.context().newPage();
  await report.setContent(readFileSync(await download.path(), "utf8"));
  return report;
}

consoleTest("an operator qualifies a lab host and watches it finish", async (visit) => {
  const { server } = visit;
  const stateOf = (host: string) => server.requal<{ state: string }>("host", "show", host).state;
  server.requal("lab", "up", "--hosts", "2");
  try {
    server.requal("pool", "set", "lab", "--plan", server.write("drives.yaml", PLAN));
    const viewer = await visit.signIn("viewer", "/hosts/lab-1");
    assert(await viewer.getByRole("button", { name: "Qualify" }).isDisabled());
    await expectForbidden(viewer, [["POST", "/v1/hosts/lab-1/qualify"]]);
    await viewer.close();

    const page = await visit.signIn("operator", "/hosts/lab-1");
    await qualifyAndWatch(page, "pass");
    assert.equal(stateOf("lab-1"), "available");
    await expectSound(page, "lab-run-passed");
    const passed = await openReport(page);
    await expectText(passed, "LAB1-NVME0");
    await expectSound(passed, "lab-report-passed");
    await passed.close();

    server.requal("lab", "fault", "lab-2", "smart-warning");
    await page.goto("/hosts/lab-2");
    await qualifyAndWatch(page, "fail");
    assert.equal(stateOf("lab-2"), "quarantined");
    await expectText(page.getByRole("region", { name: "Findings" }), "LAB2-NVME1");
    await expectSound(await openReport(page), "lab-report-failed");
    await page.getByRole("link", { name: "lab-2" }).click();
    await page.getByRole("button", { name: /nvme1.*faulty/ }).waitFor();
    await expectSound(page, "lab-host-failed");
  } finally {
    await server.stop();
    server.requal("lab", "down");
  }
});
