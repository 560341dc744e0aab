import type { Answer, Arguments, Body, Method, Path } from "./types";

const DEADLINE_MS = 30_000;

export class ApiError extends Error {
  /** `status` is 0 where no answer came. */
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

export function toApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(0, "the server does not answer");
}

function targetOf(path: string, given: object): string {
  const rest = new Map(Object.entries(given));
  const filled = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = rest.get(name);
    rest.delete(name);
    return encodeURIComponent(String(value));
  });
  const query = [...rest]
    .filter(([, value]) => value !== undefined && value !== "" && value !== false)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return query.length > 0 ? `${filled}?${query.join("&")}` : filled;
}

async function refusalIn(response: Response): Promise<ApiError> {
  const problem: { detail?: string } = await response.json().catch(() => ({}));
  return new ApiError(response.status, problem.detail ?? `the answer was ${response.status}`);
}

/** Each call throws ApiError. */
export class Client {
  constructor(
    private readonly secret: string,
    private readonly onRevoked: () => void = () => {},
  ) {}

  get<P extends Path<"get">>(path: P, given: Arguments<P>): Promise<Answer<P>> {
    return this.json("get", path, given);
  }

  post<P extends Path<"post">>(path: P, given: Arguments<P, "post">, body?: Body<P, "post">) {
    return this.json<Answer<P, "post">>("post", path, given, body);
  }

  put<P extends Path<"put">>(path: P, given: Arguments<P, "put">, body: Body<P, "put">) {
    return this.json<Answer<P, "put">>("put", path, given, body);
  }

  delete<P extends Path<"delete">>(path: P, given: Arguments<P, "delete">) {
    return this.json<unknown>("delete", path, given);
  }

  /** Saves the answer as a file. A plain link would carry no token. */
  async download<P extends Path<"get">>(path: P, given: Arguments<P>, fileName: string) {
    const bytes = await (await this.send("get", path, given)).arrayBuffer();
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    link.download = fileName;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), DEADLINE_MS);
  }

  async events(signal: AbortSignal): Promise<ReadableStream<Uint8Array> | null> {
    return (await this.send("get", "/v1/events/stream", {}, undefined, signal)).body;
  }

  private async json<T>(method: Method, path: string, given: object, body?: unknown): Promise<T> {
    try {
      const text = await (await this.send(method, path, given, body)).text();
      return JSON.parse(text || "null");
    } catch (error) {
      throw toApiError(error);
    }
  }

  private async send(
    method: Method,
    path: string,
    given: object,
    body?: unknown,
    signal = AbortSignal.timeout(DEADLINE_MS),
  ): Promise<Response> {
    const response = await fetch(targetOf(path, given), {
      method: method.toUpperCase(),
      headers: { authorization: `Bearer ${this.secret}`, "content-type": "application/json" },
      body: body === undefined ? null : JSON.stringify(body),
      signal,
    }).catch((error) => Promise.reject(toApiError(error)));
    if (response.status === 401) {
      this.onRevoked();
    }
    if (!response.ok) {
      throw await refusalIn(response);
    }
    return response;
  }
}
