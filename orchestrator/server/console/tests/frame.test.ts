// What holds for every page: signing in, themes, the connection, and the guards of the browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { consoleTest, expectSound, expectText } from "./browser";

consoleTest(
  "signing in takes a person's token, for every tab, until it is revoked",
  async (visit) => {
    const page = await visit.open("/audit");
    await expectSound(page, "sign-in");
    for (const [secret, refusal] of [
      ["rq_wrong", "The token is not known"],
      ["“rq_quoted”", "A token is one word"],
      [await visit.server.token("detector"), "the token's is detector"],
    ] as const) {
      await page.getByLabel("Token").fill(secret);
      await page.keyboard.press("Enter");
      await expectText(page, refusal);
    }
    const secret = await visit.server.token("viewer", { name: "vera" });
    await page.getByLabel("Token").fill(` ${secret} `);
    await page.keyboard.press("Enter");
    await expectText(page, "vera, with the role viewer");
    assert.deepEqual(await page.context().cookies(), []);

    const tab = await page.context().newPage();
    await tab.goto("/no/such/page");
    await expectText(tab, "Nothing is at this address");
    await tab.getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel("Token").fill(secret);
    await page.keyboard.press("Enter");
    await expectText(page, "vera · viewer");

    await tab.close();
    await visit.server.call("DELETE", "/v1/tokens/vera");
    await expectText(page, "The token is no longer accepted");
  },
);

consoleTest("a tab that was away while another signed out is signed out too", async (visit) => {
  const away = await visit.signIn("admin", "/audit");
  const tab = await away.context().newPage();
  await tab.goto("/audit");
  const signOut = tab.getByRole("button", { name: "Sign out" });
  await signOut.waitFor();
  await away.goto("/healthz");
  await signOut.click();
  await tab.getByLabel("Token").waitFor();
  await away.goBack();
  await away.getByLabel("Token").waitFor();
  assert.doesNotMatch(await away.evaluate(() => JSON.stringify(sessionStorage)), /rq_/);
});

consoleTest("a page follows events, and says while it is cut off", async (visit) => {
  const page = await visit.signIn("viewer", "/audit");
  // With no clock to ask by, only an event can bring news.
  await page.addInitScript("window.setInterval = () => 0");
  await page.reload();
  await expectText(page, "viewer-1, with the role");
  await visit.server.token("operator", { name: "olga" });
  await expectText(page, "olga, with the role");

  await visit.server.stop();
  await expectText(page, "Cut off from the server");
  await expectText(page, "olga, with the role");
  await expectSound(page, "cut-off");
  await visit.server.start();
  await visit.server.token("operator", { name: "otto" });
  await expectText(page, "otto, with the role");
  await page.getByText("Cut off from the server").waitFor({ state: "detached" });
});

consoleTest(
  "a page says when it is loading or refused, and keeps a chosen theme",
  async (visit) => {
    const page = await visit.signIn("admin", "/tickets", { cluster: "default" });
    await expectText(page, "the token is limited to the cluster default");
    await expectSound(page, "refused");

    await page.getByLabel("Theme").selectOption("dark");
    await page.route("**/v1/audit*", () => {});
    await page.goto("/audit");
    await expectText(page, "Loading…");
    const scheme = await page.evaluate(() => getComputedStyle(document.body).colorScheme);
    assert.equal(scheme, "dark");
  },
);

consoleTest("neither another origin's page nor injected markup can do anything", async (visit) => {
  const { server } = visit;
  const page = await visit.signIn("admin", "/audit");
  const injection = page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>"));
  await assert.rejects(injection, /TrustedHTML/);

  const other = createServer((_, response) => response.end("<!doctype html>"));
  await once(other.listen(0, "127.0.0.1").unref(), "listening");
  const forger = await page.context().newPage();
  await forger.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}/`);
  const target = `${server.url}/v1/tokens`;
  const body = JSON.stringify({ name: "forged", role: "admin" });
  const [answer] = await Promise.all([
    forger.waitForResponse(target),
    forger.evaluate(
      ([url, text]) =>
        fetch(url, { method: "POST", mode: "no-cors", credentials: "include", body: text }).catch(
          () => {},
        ),
      [target, body] as const,
    ),
  ]);
  assert.equal(answer.status(), 403);
  await forger.setContent(`<iframe src="${server.url}/audit"></iframe>`);
  assert.match(forger.frames()[1]?.url() ?? "", /^chrome-error:/);
  const { tokens } = await server.call<{ tokens: unknown[] }>("GET", "/v1/tokens");
  assert.equal(tokens.length, 1);
  other.closeAllConnections();
  visit.complaints.length = 0; // the injection was reported, as it should be
});
