import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 60_000;
const POLL_MS = 10;
const LONGEST_POLL_MS = 150;

/** A look at the database starts a backend. Looks that follow closely would take a core from what is awaited. */
export const restAfterLook = (lookedAt) => sleep(Math.min(LONGEST_POLL_MS, POLL_MS + 3 * (Date.now() - lookedAt)));

/** Resolves with the first truthy result of `condition`. */
export async function waitUntil(what, condition, patienceMs = PATIENCE_MS) {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    const lookedAt = Date.now();
    const result = await condition();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await restAfterLook(lookedAt);
  }
}

/** A hook that awaits `opened` holds its reply until the test calls `open`. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}
