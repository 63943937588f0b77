// The answers at the top of the overview, in words.
import type { Chain, Endpoint, Trust } from "../../api/types";
import type { Tone } from "../../parts/badge";
import { count, counted, percent, sum } from "../../text/numbers";
import { totalsOf } from "../../text/runs";
import { ago, duration, moment } from "../../text/times";
import { unitOf } from "../../text/words";
import { faultsOf } from "../endpoints/faults";

export interface Verdict {
  label: string;
  answer: string;
  /** The name with which `detail` begins, set apart. */
  subject?: string;
  detail: string;
  tone?: Tone;
}

export function timeVerdict(chain: Chain, now: string): Verdict {
  const { state, missing_blocks, queued_blocks, seconds_left, lag_blocks, head_seen_at, last_run } = chain;
  const label = "Time left";
  if (state === "stalled")
    return { label, tone: "bad", answer: "Stalled", detail: "Nothing is being stored" };
  if (state === "forked")
    return { label, tone: "bad", answer: "Stopped", detail: "The chain forked below finality" };
  if (state === "following") {
    const detail = head_seen_at ? `The head moved ${ago(head_seen_at, now)}` : "Waiting for a new block";
    return { label: "Behind the head", answer: counted(lag_blocks ?? 0, unitOf(chain)), detail };
  }
  if (state === "idle") {
    const detail = last_run?.ended_at
      ? `The last run stored ${totalsOf(chain, last_run)}, ${ago(last_run.ended_at, now)}`
      : "No run is alive";
    const isDone = missing_blocks === 0 && (!last_run || last_run.status === "completed");
    return { label, answer: isDone ? "Done" : "Not running", detail };
  }
  if (chain.run_blocks === 0) return { label, answer: "Not known", detail: "The run is starting" };
  if (queued_blocks === 0) return { label, answer: "Finishing", detail: "Nothing is left to fetch" };
  if (seconds_left === null)
    return { label, answer: "Not known", detail: "No blocks stored in the last seconds" };
  const end = moment(Date.parse(now) + 1000 * seconds_left, Date.parse(now));
  return {
    label,
    answer: duration(seconds_left),
    detail: `${chain.following ? "Catches up" : "Ends"} at about ${end}`,
  };
}

const TRUST_WORDS: [Trust, string][] = [
  ["proved", "proved by receipts"],
  ["confirmed", "confirmed by a second endpoint"],
  ["unconfirmed", "on one endpoint's word"],
];

function proofOf({ streams }: Chain): string {
  const shares = TRUST_WORDS.map(([kind, words]) => ({
    blocks: sum(streams.map(({ trust }) => trust[kind])),
    words,
  })).filter(({ blocks }) => blocks > 0);
  const stored = sum(shares.map(({ blocks }) => blocks));
  const [only, ...others] = shares;
  if (!only) return "Nothing is stored yet";
  if (others.length === 0) return `Every stored block is ${only.words}`;
  return shares.map(({ blocks, words }) => `${percent(blocks, stored)} ${words}`).join(", ");
}

/** A stream's `gap_count` includes the ranges being fetched: one at the head, and otherwise any number. */
function gapsOf({ state, streams }: Chain): string {
  const gapped = streams.filter(({ gap_blocks }) => gap_blocks > 0);
  const filling = gapped.filter(({ gap_blocks, missing_blocks }) => missing_blocks > gap_blocks).length;
  if (filling && state !== "following") return "Has gaps";
  return counted(Math.max(gapped.length, sum(gapped.map(({ gap_count }) => gap_count)) - filling), "gap");
}

export function dataVerdict(chain: Chain): Verdict {
  const { state, dead_tasks, missing_blocks, gap_blocks, queued_blocks, covered_blocks } = chain;
  const label = "Data";
  const missing = (blocks: number): string => `${counted(blocks, unitOf(chain))} missing`;
  if (state === "forked")
    return { label, tone: "bad", answer: "Forked", detail: "Stored blocks are off the chain" };
  if (dead_tasks) {
    return {
      label,
      tone: "bad",
      answer: counted(dead_tasks, "dead task"),
      detail: `${dead_tasks === 1 ? "Its" : "Their"} ${unitOf(chain)}s ${missing_blocks ? "are missing" : "stay at a lower level"} until a retry`,
    };
  }
  if (gap_blocks)
    return { label, tone: "warn", answer: gapsOf(chain), detail: `${missing(gap_blocks)}, which no run is fetching` };
  if (missing_blocks && state === "stalled")
    return { label, tone: "warn", answer: "Incomplete", detail: missing(missing_blocks) };
  if (missing_blocks && state !== "following")
    return { label, tone: "busy", answer: "Filling in", detail: proofOf(chain) };
  if (queued_blocks && state === "backfilling")
    return { label, tone: "busy", answer: "Verifying", detail: proofOf(chain) };
  if (covered_blocks === 0) return { label, tone: "quiet", answer: "None", detail: proofOf(chain) };
  return { label, tone: "good", answer: "Whole", detail: proofOf(chain) };
}

export function endpointVerdict({ live_runs }: Chain, now: string, endpoints?: Endpoint[]): Verdict {
  const label = "Endpoints";
  if (!endpoints) return { label, answer: "…", detail: "Loading" };
  const active = endpoints.filter((endpoint) => endpoint.active).length;
  const ready = endpoints.filter(({ state }) => state === "ready").length;
  if (active === 0)
    return {
      label,
      tone: live_runs ? "bad" : "quiet",
      answer: "None is on",
      detail: "A run waits until one is",
    };
  const faults = faultsOf(endpoints);
  const [worst] = faults;
  if (worst) {
    const answer = `${count(faults.length)} of ${count(active)} at fault`;
    const { name, faulty_since } = worst.endpoint;
    const since = faulty_since ? `(since ${moment(Date.parse(faulty_since), Date.parse(now))}) ` : "";
    return { label, tone: worst.tone, answer, subject: name, detail: since + worst.why };
  }
  if (!live_runs)
    return { label, tone: "quiet", answer: "Not in use", detail: `${count(active)} switched on` };
  return {
    label,
    tone: ready ? "good" : "busy",
    answer: `${count(ready)} of ${count(active)} ready`,
    detail: "None is at fault",
  };
}
