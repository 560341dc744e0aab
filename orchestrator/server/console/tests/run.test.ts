// The pages of a run and of a comparison, on made-up runs of an 8-GPU host. No VM boots.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { act, consoleTest, expectSound, expectText, MARKUP, type Visit } from "./browser";

const FIRST = "20260131-093000-aaaaaa";
const SECOND = "20260202-141500-bbbbbb";
const SLOW = { gpu5: 0.5, mlx5_2: 0.93, mlx5_6: 0.88 };

/** With a count of `reports`, it is left running. `shares` are of a part's usual speed. */
function putRun({ server }: Visit, wish: { id: string } & Record<string, unknown>): void {
  const program = join(process.env.REQUAL_BIN_DIR ?? "build/bin", "../test-bin/made_up_run");
  const whole = { state: server.state, host: "gpu017", ...wish };
  execFileSync(program, [JSON.stringify(whole)], { timeout: 60_000 });
}

consoleTest("a run's page follows it from its start to its verdict and report", async (visit) => {
  const run = { id: FIRST, host: `gpu ${MARKUP}`, shares: SLOW, serials: { gpu5: MARKUP } };
  putRun(visit, { ...run, reports: 0 });
  const page = await visit.signIn("operator", `/runs/${FIRST}`);
  await expectText(page, "Nothing is measured yet");
  await expectSound(page, "run-empty");

  putRun(visit, { ...run, reports: 110 });
  await expectText(page, /1 of 2 checks done · about .* left/);
  await expectText(page.getByRole("region", { name: "Findings so far" }), `serial ${MARKUP}`);
  const viewer = await visit.signIn("viewer", `/runs/${FIRST}`);
  assert(await viewer.getByRole("button", { name: "Abort" }).isDisabled());
  await viewer.close();
  await act(page, "Abort");
  await expectText(page, "because the run was aborted by operator-1");

  putRun(visit, run);
  await expectText(page, "no drive was checked");
  await expectText(page, "400 GB/s on 160 parts");
  const pairs = page.getByRole("region", { name: "Between GPUs" });
  assert.equal(await pairs.locator("td.shade-far_behind", { hasText: "185" }).count(), 14);
  await page.getByRole("img", { name: /^Temperature: .*gpu5 from 40 to 88 C/ }).waitFor();
  await page.getByText("Every value").first().click();
  await expectText(page, "bytes_verified");
  await expectSound(page, "run");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download report" }).click(),
  ]);
  const report = await page.context().newPage();
  await report.setContent(readFileSync(await download.path(), "utf8"));
  await expectText(report, `serial ${MARKUP}`);
  await expectSound(report, "report");
});

consoleTest("two runs of a host compare, before and after a swap", async (visit) => {
  putRun(visit, { id: FIRST, shares: SLOW });
  putRun(visit, { id: SECOND, plan: "thorough", serials: { gpu5: MARKUP } });
  const page = await visit.signIn("viewer", `/runs/${SECOND}`);
  await page.getByRole("button", { name: "Compare" }).click();
  await page.waitForURL(`**/runs/${FIRST}/diff/${SECOND}`);
  await expectText(page, "The plans differ: revalidate against thorough");
  await expectText(page.getByRole("row", { name: "swapped" }), `serial ${MARKUP}`);
  await expectText(page.getByRole("table", { name: "Gone" }), "serial GPU-5");
  await expectText(page.getByRole("row", { name: "gpu5 send_bandwidth" }), "+100.0%");
  await expectSound(page, "diff");

  await page.goto(`/runs/${SECOND}/diff/${SECOND}`);
  await expectText(page, "No figure of both runs moved");
  if (process.env.REQUAL_SCREENSHOTS) {
    await expectSound(page, "diff-empty");
  }
  await page.getByLabel("Show").selectOption("all");
  await expectText(page, "write_latency");
  await page.goto("/runs/nothing");
  await expectText(page, "There is no run 'nothing'");
});
