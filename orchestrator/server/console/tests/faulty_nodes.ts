// Nodes whose agents report faults, as real ones do.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { MARKUP } from "./browser";
import type { Server } from "./server";

/** In `train`, every action works at once. */
export const CLUSTERS = `clusters: {train: {command: {command: /bin/true}}, trial: {}}
requests_a_second: 10000`;

export class Agent {
  private secret = "";

  constructor(
    private readonly server: Server,
    private readonly node: string,
  ) {}

  async report(faults: string[], boot_id = "first"): Promise<this> {
    this.secret ||= await this.server.token("agent", { cluster: "train", node: this.node });
    const episodes = faults.map((fault, place) => ({
      number: place + 1,
      fault,
      device: "0000:3b:00.0",
      evidence: `NVRM: Xid (PCI:0000:3b:00): ${fault.slice(4)}, pid=4711, name=${MARKUP}`,
      count: 1,
    }));
    const report = { version: 1, side: "guest", boot_id, episodes };
    await this.server.call("POST", "/v1/agent-reports", report, this.secret);
    return this;
  }
}

/** Enough that a few repairs stay within the cluster's budget. */
export async function addHealthyNodes(server: Server): Promise<void> {
  await Promise.all(
    Array.from({ length: 40 }, (_, number) => new Agent(server, `well-${number}`).report([])),
  );
}

/** Sends a request from the page, with the token that the page itself uses. */
export async function expectForbidden(page: Page, requests: [string, string, object?][]) {
  const asked = page.waitForRequest("**/v1/whoami");
  await page.reload();
  const { authorization = "" } = (await asked).headers();
  for (const [method, path, body = {}] of requests) {
    const init = { method, headers: { authorization }, body: JSON.stringify(body) };
    const answer = await page.evaluate(async (it) => (await fetch(it.path, it.init)).json(), {
      path,
      init,
    });
    assert.match(`${answer.status} ${answer.detail}`, /^403 .*the token's is viewer/, path);
  }
}
