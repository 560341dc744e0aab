// Real Chromium, and what every test of a page needs.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import type axe from "axe-core";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { PATIENCE_MS, Server } from "./server";

/** If this ever became an element, expectSound() would find it. */
export const MARKUP = `<img class="injected" src=x onerror="alert(1)">&amp;`;

const DESKTOP = { width: 1360, height: 860 };
const TABLET = { width: 820, height: 1100 };

export function launchChromium(): Promise<Browser> {
  const inPath = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, "chromium"));
  const executablePath = process.env.CHROMIUM ?? inPath.find(existsSync);
  assert(executablePath, "there is no chromium in PATH, and $CHROMIUM is not set");
  return chromium.launch({
    executablePath,
    // It resolves no name, and so calls nobody but our server.
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

export class Visit {
  readonly server = new Server();
  readonly complaints: string[] = [];

  constructor(private readonly browser: Browser) {}

  /** In a browser profile of its own, with nobody signed in. */
  async open(path = "/"): Promise<Page> {
    const context = await this.browser.newContext({ viewport: DESKTOP, baseURL: this.server.url });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    page.on("pageerror", (error) => this.complaints.push(error.stack ?? error.message));
    page.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) {
        this.complaints.push(message.text());
      }
    });
    page.on("request", (request) => {
      if (!/^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url())) {
        this.complaints.push(`it asked for ${request.url()}`);
      }
    });
    await page.goto(path);
    return page;
  }

  /** Through the form, with a new token of that role. */
  async signIn(role: string, path = "/", token: Record<string, string> = {}): Promise<Page> {
    const page = await this.open(path);
    await page.getByLabel("Token").fill(await this.server.token(role, token));
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    return page;
  }
}

/** A test with a running server. An error in a page, or a breach of its policy, fails it. */
export function consoleTest(name: string, body: (visit: Visit) => Promise<void>, settings = "") {
  test(name, async () => {
    const browser = await launchChromium();
    const visit = new Visit(browser);
    try {
      await visit.server.start(settings);
      await body(visit);
      assert.deepEqual(visit.complaints, []);
    } finally {
      await browser.close();
      await visit.server.remove();
    }
  });
}

export async function expectText(within: Page | Locator, text: string | RegExp): Promise<void> {
  await within.getByText(text).filter({ visible: true }).first().waitFor();
}

/** Presses a button, lets `fill` work on its dialog, confirms, and waits for the dialog to go. */
export async function act(
  within: Page | Locator,
  label: string,
  fill?: (dialog: Locator) => Promise<unknown>,
): Promise<void> {
  const button = within.getByRole("button", { name: label, exact: true }).first();
  await button.click();
  const dialog = button.page().getByRole("dialog");
  await dialog.waitFor();
  await fill?.(dialog);
  await dialog.getByRole("button", { name: label, exact: true }).click();
  await dialog.waitFor({ state: "detached" });
}

async function seriousFaults(page: Page): Promise<string[]> {
  if (!(await page.evaluate(() => "axe" in window))) {
    await page.evaluate(readFileSync(require.resolve("axe-core/axe.min.js"), "utf8"));
  }
  const { violations } = await page.evaluate(() =>
    (window as unknown as { axe: typeof axe }).axe.run({ preload: false }),
  );
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}

/**
 * Checks the page as it stands, light on a desktop and dark on a tablet: axe finds no serious fault,
 * nothing is wider than the screen, and MARKUP is no element. With $REQUAL_SCREENSHOTS, pictures of
 * both go into that folder under `name`.
 */
export async function expectSound(page: Page, name: string): Promise<void> {
  await page.locator(".loading").first().waitFor({ state: "detached" });
  assert.equal(await page.locator(".injected").count(), 0);
  for (const [colorScheme, size] of [
    ["dark", TABLET],
    ["light", DESKTOP],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    const faults = await seriousFaults(page);
    if (process.env.REQUAL_SCREENSHOTS) {
      const path = join(process.env.REQUAL_SCREENSHOTS, `${name}-${colorScheme}.png`);
      await page.screenshot({ path, fullPage: true });
    }
    assert.deepEqual(faults, [], `${name}, ${colorScheme}`);
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    assert(width <= size.width, `${name} is ${width} px wide on a screen of ${size.width}`);
  }
}
