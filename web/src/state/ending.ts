import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Chain, Status } from "../api/types";

// A process answers for only a few seconds after its run. One that goes later, such as `serve`, was lost.
const JUST_ENDED_MS = 15_000;

/** The chains whose bounded runs had just ended at this status, if that left no run alive. */
export function justEnded({ chains, now }: Status): Chain[] {
  if (chains.some(({ live_runs }) => live_runs > 0)) return [];
  return chains.filter(
    ({ last_run: run }) =>
      (run?.status === "completed" || run?.status === "incomplete") &&
      Date.parse(now) - Date.parse(run.ended_at ?? "") < JUST_ENDED_MS,
  );
}

export const ExitedContext = createContext(false);

/** Whether ethidx is gone because its run ended, which is no fault. */
export const useHasExited = (): boolean => useContext(ExitedContext);
