import { useEffect, useState } from "preact/hooks";
import type { ApiError } from "./client";

const ERROR_SHOWN_MS = 10_000;

export interface Action {
  /** Why the last one failed. */
  error?: string;
  run: (work: () => Promise<void>) => void;
}

/**
 * Runs one change at a time, so that a double click sends one request.
 * With `fleeting` its error goes by itself, for a place where nothing else would clear it.
 */
export function useAction({ fleeting = false } = {}): Action {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  useEffect(() => {
    if (!fleeting || !error) return;
    const timer = setTimeout(() => setState({}), ERROR_SHOWN_MS);
    return () => clearTimeout(timer);
  }, [error]);
  function run(work: () => Promise<void>): void {
    if (busy) return;
    setState({ busy: true });
    work().then(
      () => setState({}),
      (failure: unknown) => setState({ error: (failure as ApiError).message }),
    );
  }
  return { error, run };
}
