// A real `requal serve` on loopback, with a state folder of its own.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const PROGRAM = join(process.env.REQUAL_BIN_DIR ?? "build/bin", "requal");
export const PATIENCE_MS = 60_000;

/** Asks until the answer is something. */
export async function until<T>(what: string, ask: () => T | Promise<T>, limitMs = PATIENCE_MS) {
  for (const end = Date.now() + limitMs; Date.now() < end; await sleep(50)) {
    const answer = await ask();
    if (answer) {
      return answer;
    }
  }
  throw new Error(`it never came to this: ${what}`);
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

export class Server {
  readonly folder = mkdtempSync(join(tmpdir(), "requal-console-"));
  readonly state = join(this.folder, "state");
  url = "";
  private adminSecret = "";
  private process?: ChildProcess;
  private tokens = 0;

  /** `settings` are lines of the server's configuration. After stop(), it takes the same port. */
  async start(settings = ""): Promise<void> {
    const config = this.write("server.yaml", `version: 1\n${settings}\nend: true\n`);
    const access = join(this.state, "server.json");
    const listen = this.url ? new URL(this.url).host : `127.0.0.1:${await freePort()}`;
    const options = ["--state", this.state, "serve", "--config", config, "--listen", listen];
    const child = spawn(PROGRAM, options, { stdio: ["ignore", "ignore", "pipe"] });
    this.process = child;
    let log = "";
    child.stderr.on("data", (bytes) => {
      log = (log + bytes).slice(-4000);
    });
    await until("the server listens", () => existsSync(access) || child.exitCode !== null);
    if (child.exitCode !== null) {
      throw new Error(log);
    }
    ({ url: this.url, token: this.adminSecret } = JSON.parse(readFileSync(access, "utf8")));
  }

  async stop(): Promise<void> {
    const child = this.process;
    if (child && child.exitCode === null && child.signalCode === null) {
      const lastResort = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS);
      child.kill();
      await once(child, "exit");
      clearTimeout(lastResort);
    }
  }

  async remove(): Promise<void> {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Returns its path. */
  write(name: string, text: string): string {
    writeFileSync(join(this.folder, name), text);
    return join(this.folder, name);
  }

  /** Runs a command on this state, and returns its JSON. Throws at wrong usage. */
  requal<T = unknown>(...words: string[]): T {
    const { status, stdout, stderr } = spawnSync(
      PROGRAM,
      ["--state", this.state, "--json", ...words],
      { encoding: "utf8", timeout: 5 * PATIENCE_MS, maxBuffer: 1 << 26 },
    );
    if (status === null || status === 2) {
      throw new Error(`requal ${words.join(" ")}: ${stderr}`);
    }
    return JSON.parse(stdout);
  }

  /** By default as an admin. Throws if it is refused. */
  async call<T = unknown>(method: string, path: string, body?: unknown, secret = this.adminSecret) {
    const response = await fetch(this.url + path, {
      method,
      headers: { authorization: `Bearer ${secret}` },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const text = await response.text();
    if (!response.ok) {
      throw new Error(`${method} ${path}: ${text}`);
    }
    return JSON.parse(text || "null") as T;
  }

  /** Returns its secret. */
  async token(role: string, more: Record<string, string> = {}): Promise<string> {
    const body = { name: `${role}-${++this.tokens}`, role, ...more };
    return (await this.call<{ secret: string }>("POST", "/v1/tokens", body)).secret;
  }
}
