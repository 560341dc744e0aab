// Times the fleet page in Chromium until it is usable, with a small fleet and a large one.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import type { Browser } from "playwright-core";
import { launchChromium, Visit } from "./browser";

const SIZES = [100, 10_000];
const TARGET_RATIO = 2;
const HOSTS_A_RACK = 8;
const HOSTS_A_TICKET = 100;

interface Times {
  drawnMs: number;
  usableMs: number;
}

const nameOf = (number: number) => `gpu${String(number).padStart(5, "0")}`;

async function populate({ server }: Visit, size: number): Promise<void> {
  const rows = Array.from(
    { length: size },
    (_, it) =>
      `${nameOf(it)},hgx-h100,pool${Math.floor((4 * it) / size)},r${Math.floor(it / HOSTS_A_RACK)}`,
  );
  server.requal(
    "host",
    "import",
    server.write("hosts.csv", `name,profile,pool,rack\n${rows.join("\n")}`),
  );
  await server.start("requests_a_second: 1000000");
  for (let number = 0; number < size; number += HOSTS_A_TICKET) {
    await server.call("POST", "/v1/tickets", { host: nameOf(number), summary: "its fan rattles" });
  }
}

/** Runs in the page, whose clock starts with its navigation. Each mark is after the next paint. */
function markProgress(wanted: string): void {
  const stages: Record<string, () => boolean> = {
    drawn: () => [".tile", ".need", ".pools"].every((it) => document.querySelector(it)),
    usable: () =>
      [...document.querySelectorAll(".tile b")].map((it) => it.textContent).join() === wanted,
  };
  const times = Object.entries(stages).map(([name, holds]) => [
    name,
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (holds()) {
          observer.disconnect();
          requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
        }
      });
      observer.observe(document, { childList: true, subtree: true });
    }),
  ]);
  Object.assign(window, { stages: Object.fromEntries(times) });
}

/** In a new browser profile. The search is for the last host, which the server finds last. */
async function time(visit: Visit, size: number): Promise<Times> {
  const page = await visit.signIn("viewer", "/audit");
  const wanted = nameOf(size - 1);
  const reached = (stage: string) =>
    page.evaluate(
      (it) =>
        (window as unknown as { stages: Record<string, Promise<number>> }).stages[it] ?? Number.NaN,
      stage,
    );
  const lastResort = setTimeout(() => page.context().close(), 60_000);
  await page.addInitScript(markProgress, wanted);
  await page.goto("/", { waitUntil: "commit" });
  const drawnMs = await reached("drawn");
  await page.evaluate(() => document.querySelector<HTMLElement>("input[type=search]")?.focus());
  await page.keyboard.type(wanted);
  const usableMs = await reached("usable");
  clearTimeout(lastResort);
  await page.context().close();
  assert.deepEqual(visit.complaints, []);
  return { drawnMs, usableMs };
}

function median(values: number[]): number {
  const sorted = values.toSorted((one, other) => one - other);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

async function meetsTarget(browser: Browser, rounds: number): Promise<boolean> {
  const fleets = SIZES.map((size) => ({ size, visit: new Visit(browser), times: [] as Times[] }));
  try {
    for (const { visit, size } of fleets) {
      await populate(visit, size);
      await time(visit, size); // warms the browser and the server
    }
    for (let round = 0; round < rounds; ++round) {
      for (const { visit, size, times } of round % 2 ? fleets.toReversed() : fleets) {
        times.push(await time(visit, size));
      }
    }
  } finally {
    await Promise.all(fleets.map(({ visit }) => visit.server.remove()));
  }
  const ratios = (["drawnMs", "usableMs"] as const).map((stage) => {
    const [few = 0, many = 0] = fleets.map(({ times }) => median(times.map((it) => it[stage])));
    const what = stage === "drawnMs" ? "Hosts drawn" : "Usable, with a search answered";
    console.log(
      `${what}: ${few.toFixed(0)} ms with ${SIZES[0]} hosts, ${many.toFixed(0)} ms with ${SIZES[1]}; ${(many / few).toFixed(2)} times`,
    );
    return many / few;
  });
  console.log(
    `These are medians of ${rounds} rounds. The target for each is at most ${TARGET_RATIO} times.`,
  );
  return ratios.every((ratio) => ratio <= TARGET_RATIO);
}

async function main(): Promise<void> {
  const rounds = Number(parseArgs({ options: { rounds: { type: "string" } } }).values.rounds ?? 11);
  assert(Number.isInteger(rounds) && rounds > 0, "--rounds takes a whole number above 0");
  const browser = await launchChromium();
  try {
    process.exitCode = (await meetsTarget(browser, rounds)) ? 0 : 1;
  } finally {
    await browser.close();
  }
}

main();
