import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, type Query, request, withQuery } from "./client";
import type { Replies } from "./types";

export interface Polled<Data> {
  /** The last good reply. It outlasts a failure, and a change of query until that is answered. */
  data?: Data;
  error?: ApiError;
  /** The newest query or refresh is not yet answered. */
  isLoading: boolean;
  refresh: () => void;
}

interface Pace {
  everyMs?: number;
  /** Keeps what is shown, but still asks once for a new query. */
  paused?: boolean;
  /** How often to ask while the tab is hidden. By default, never. */
  hiddenEveryMs?: number;
}

interface Answer<Data> {
  path?: string;
  refreshes?: number;
  data?: Data;
  error?: ApiError;
}

/** Asks a route again and again, one request at a time. */
export function usePoll<Route extends keyof Replies>(
  route: Route,
  query: Query = {},
  { everyMs = 1000, paused = false, hiddenEveryMs = Infinity }: Pace = {},
): Polled<Replies[Route]> {
  const path = withQuery(route, query);
  const [last, setLast] = useState<Answer<Replies[Route]>>({});
  const [refreshes, setRefreshes] = useState(0);
  const pace = useRef({ everyMs, paused });
  pace.current = { everyMs, paused };

  useEffect(() => {
    let wanted = true;
    let answered = false;
    let refused = false;
    let askedAt = performance.now();
    let timer: number | undefined;
    const isHeld = (): boolean => refused || (answered && pace.current.paused);

    async function ask(): Promise<void> {
      askedAt = performance.now();
      try {
        const data = await request<Replies[Route]>("GET", path);
        if (wanted && !isHeld()) setLast({ path, refreshes, data });
        answered = true;
      } catch (error) {
        // The same question would be refused again.
        refused = ["bad_request", "forbidden"].includes((error as ApiError).code);
        if (!wanted) return;
        setLast((old) => ({
          path,
          refreshes,
          data: old.path === path ? old.data : undefined,
          error: error as ApiError,
        }));
      }
    }

    async function tick(): Promise<void> {
      const began = performance.now();
      const isDue = !document.hidden || began - askedAt >= hiddenEveryMs;
      if (isDue && !isHeld()) await ask();
      const tookMs = performance.now() - began;
      // A slow server gets as long a rest as it took.
      if (wanted) timer = setTimeout(() => void tick(), Math.max(pace.current.everyMs - tookMs, tookMs));
    }

    void tick();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, refreshes]);

  const isLoading = last.path !== path || last.refreshes !== refreshes;
  return {
    data: last.data,
    error: isLoading ? undefined : last.error,
    isLoading,
    refresh: () => setRefreshes((count) => count + 1),
  };
}
