import type { JSX } from "preact";
import type { Chain, Endpoint, Execution, Projection, Run, Webhook } from "../api/types";
import { capitalised } from "../text/words";
import { Icon } from "./icon";

export type Tone = "good" | "busy" | "quiet" | "warn" | "bad";

type State = (Chain | Endpoint | Projection | Webhook)["state"] | (Execution | Run)["status"];

export const TONES: Record<State, Tone> = {
  following: "good",
  ready: "good",
  completed: "good",
  current: "good",
  applying: "busy",
  sending: "busy",
  waiting: "busy",
  backfilling: "busy",
  probing: "busy",
  processing: "busy",
  running: "busy",
  idle: "quiet",
  off: "quiet",
  stopped: "quiet",
  unused: "quiet",
  resting: "warn",
  "set aside": "warn",
  incomplete: "warn",
  interrupted: "warn",
  stalled: "bad",
  forked: "bad",
  quarantined: "bad",
  blocked: "bad",
  failing: "bad",
  failed: "bad",
};

export const Badge = ({ tone, text }: { tone: Tone; text: string }): JSX.Element => (
  <span class={`badge ${tone}`}>
    <Icon name={tone} />
    {text}
  </span>
);

export const StateBadge = ({ state }: { state: State }): JSX.Element => (
  <Badge tone={TONES[state]} text={capitalised(state)} />
);
