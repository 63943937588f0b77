import type { Endpoint } from "../../api/types";
import { counted, percent } from "../../text/numbers";

export interface Fault {
  endpoint: Endpoint;
  tone: "warn" | "bad";
  /** Follows the endpoint's name in a sentence. */
  why: string;
}

// Learning an endpoint's limits costs a few refusals, which are no fault.
const TOLERATED_ERRORS = 10;
const TOLERATED_SHARE = 0.1;

export const failsOften = ({ errors, calls }: Endpoint): boolean =>
  errors > TOLERATED_ERRORS && errors > TOLERATED_SHARE * calls;

/** It takes no calls, so it is set aside whenever no follower hears from it. */
export const isSocket = ({ url }: Endpoint): boolean => /^ws/i.test(url);

function faultOf(endpoint: Endpoint): Fault | undefined {
  const { active, state, state_reason, last_error, lies, errors, calls } = endpoint;
  const why = [`is ${state}`, state_reason ?? last_error].filter(Boolean).join(": ");
  if (!active) return undefined;
  if (state === "quarantined") return { endpoint, tone: "bad", why };
  if (isSocket(endpoint)) {
    const isSilent = state === "set aside" && last_error !== null;
    return isSilent ? { endpoint, tone: "warn", why: `announces no heads: ${last_error}` } : undefined;
  }
  if (state === "set aside" || state === "resting") return { endpoint, tone: "warn", why };
  if (lies > 0) return { endpoint, tone: "warn", why: `was caught in ${counted(lies, "lie")}` };
  if (failsOften(endpoint))
    return { endpoint, tone: "warn", why: `failed ${percent(errors, calls)} of its calls` };
  return undefined;
}

/** Of the endpoints that are switched on, the worst first. */
export const faultsOf = (endpoints: Endpoint[]): Fault[] =>
  endpoints
    .flatMap((endpoint) => faultOf(endpoint) ?? [])
    .sort(
      (a, b) => Number(b.tone === "bad") - Number(a.tone === "bad") || b.endpoint.errors - a.endpoint.errors,
    );
