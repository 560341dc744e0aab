import { type Client, toApiError } from "./client";

// The server writes to a stream at least every 10 s.
const LONGEST_SILENCE_MS = 25_000;
const RETRY_MS = 2000;
// A storm of events costs a page one refresh in this time.
const SHORTEST_GAP_MS = 1000;

/** Follows the server's events, and tells those who show its data when to ask again. */
export class Pulse {
  private readonly listeners = new Set<() => void>();
  private stream = new AbortController();
  private timer: ReturnType<typeof setTimeout> | undefined;
  private lastBeatMs = 0;

  constructor(
    private readonly client: Client,
    private readonly onContact: (hasContact: boolean) => void,
  ) {}

  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  beat(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.lastBeatMs = performance.now();
    for (const listener of this.listeners) {
      listener();
    }
  }

  /** A hidden tab lets its stream go, as a browser has six connections to a server for all tabs. */
  async follow(stop: AbortSignal): Promise<void> {
    const letGo = () => this.stream.abort();
    const onVisibility = () => (document.hidden ? letGo() : this.beat());
    stop.addEventListener("abort", letGo);
    document.addEventListener("visibilitychange", onVisibility, { signal: stop });
    for (let hasMissedEvents = false; !stop.aborted; hasMissedEvents = true) {
      if (!document.hidden) {
        await this.readStream(hasMissedEvents);
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  private async readStream(hasMissedEvents: boolean): Promise<void> {
    const stream = new AbortController();
    this.stream = stream;
    let watchdog = setTimeout(() => stream.abort(), LONGEST_SILENCE_MS);
    try {
      const reader = (await this.client.events(stream.signal))?.getReader();
      this.onContact(true);
      if (hasMissedEvents) {
        this.beatSoon();
      }
      for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => stream.abort(), LONGEST_SILENCE_MS);
        if (/[^:\s]/.test(new TextDecoder().decode(read.value))) {
          this.beatSoon();
        }
      }
    } catch (error) {
      // With too many streams open the server refuses ours, and pages go on asking by the clock.
      const { status } = toApiError(error);
      if (!document.hidden) {
        this.onContact(status !== 0 && status < 500);
      }
    } finally {
      clearTimeout(watchdog);
    }
  }

  private beatSoon(): void {
    const waitMs = this.lastBeatMs + SHORTEST_GAP_MS - performance.now();
    this.timer ??= setTimeout(() => this.beat(), Math.max(0, waitMs));
  }
}
