import { token } from "../state/token";

const PATIENCE_MS = 8000;

export type Query = Record<string, string | number | undefined>;

/** `code` is the server's, or "unreachable" if there was no answer from it. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  /** Every route fails so, and the banner above the view tells of it. */
  get isPageWide(): boolean {
    return this.code === "unreachable" || this.code === "database_unavailable";
  }
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

interface Handling<Reply> {
  patienceMs?: number;
  /** Reads the text of a good reply. */
  parse?: (text: string) => Reply;
}

/** Rejects only with an ApiError. The URL is relative, so that the page works under a proxy's prefix. */
export async function request<Reply>(
  method: string,
  path: string,
  body?: object,
  { patienceMs = PATIENCE_MS, parse }: Handling<Reply> = {},
): Promise<Reply> {
  try {
    const response = await fetch(`api/${path}`, {
      method,
      headers: {
        ...(token.value && { authorization: `Bearer ${token.value}` }),
        ...(body && { "content-type": "application/json" }),
      },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(patienceMs),
    });
    if (response.ok && parse) return parse(await response.text());
    const reply: unknown = response.status === 204 ? undefined : await response.json();
    if (response.ok) return reply as Reply;
    const { error } = reply as { error: { code: string; message: string } };
    throw new ApiError(error.code, error.message);
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError("unreachable", "ethidx does not answer");
  }
}
