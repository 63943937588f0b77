import { useState } from "preact/hooks";
import type { ApiError } from "./client";

export interface Action {
  /** Why the last one failed. */
  error?: string;
  run: (work: () => Promise<void>) => void;
}

/** Runs one change at a time, so that a double click sends one request. */
export function useAction(): Action {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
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
