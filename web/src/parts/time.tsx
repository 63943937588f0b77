import type { JSX } from "preact";
import { useStatus } from "../state/status";
import { NOTHING } from "../text/numbers";
import { ago, moment } from "../text/times";

/** The server's clock is the measure, since the browser's may be wrong. */
export function Time({ at, relative = false }: { at: string | null; relative?: boolean }): JSX.Element {
  const { now } = useStatus();
  if (at === null) return <span class="muted">{NOTHING}</span>;
  return (
    <time dateTime={at} title={at}>
      {relative ? ago(at, now) : moment(Date.parse(at), Date.parse(now))}
    </time>
  );
}
