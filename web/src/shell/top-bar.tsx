import type { JSX } from "preact";
import type { Chain } from "../api/types";
import { Icon } from "../parts/icon";
import { go, linkTo, usePlace } from "../state/place";
import { useSignal } from "../state/signal";
import { useChains, useStatus } from "../state/status";
import { theme, toggleTheme } from "../state/theme";
import { token } from "../state/token";
import { count, sum } from "../text/numbers";
import { capitalised } from "../text/words";
import { Alarms } from "./alarms";
import { VIEWS } from "./views";

function Tabs({ isReader }: { isReader: boolean }): JSX.Element {
  const { view } = usePlace();
  const chains = useChains();
  const isOnlyChain = useStatus().chains.length === 1 && chains.length === 1;
  function linkOf(name: string): string {
    // Events are of one chain, so their link names it. With no other to choose, that narrows no other view.
    if (name === "events") return linkTo(name, { chain: chains[0]?.chain_id });
    return linkTo(name, isOnlyChain ? { chain: undefined } : {});
  }
  const alarms: Record<string, [number, string] | undefined> = {
    endpoints: [sum(chains.map(({ endpoints }) => endpoints.quarantined)), "quarantined"],
    errors: [sum(chains.map(({ dead_tasks }) => dead_tasks)), "dead"],
  };
  return (
    <nav aria-label="Views">
      {VIEWS.filter(({ name }) => !isReader || name === "data").map(({ name }) => {
        const [number, what] = alarms[name] ?? [0];
        return (
          <a key={name} href={linkOf(name)} aria-current={name === view && "page"}>
            <Icon name={name} />
            {capitalised(name)}
            {number > 0 && (
              <span class="tab-alarm" title={`${count(number)} ${what}`}>
                {count(number)}
                <span class="unseen"> {what}</span>
              </span>
            )}
          </a>
        );
      })}
    </nav>
  );
}

function ChainChoice(): JSX.Element | null {
  const { view, params } = usePlace();
  const { chains } = useStatus();
  const [first] = useChains();
  // A query names its own chain.
  if (chains.length < 2 || view === "data") return null;
  // Events are listed for one chain at a time.
  const mayShowAll = view !== "events";
  return (
    <select
      aria-label="Chain"
      value={params.chain || !mayShowAll ? first?.chain_id : ""}
      onChange={({ currentTarget }) => go(linkTo(view, { chain: currentTarget.value }))}
    >
      {mayShowAll && <option value="">All chains</option>}
      {chains.map(({ chain_id, name }) => (
        <option key={chain_id} value={chain_id}>
          {name}
        </option>
      ))}
    </select>
  );
}

export type Connection = "connecting" | "live" | "stalled" | "forked" | "ended" | "disconnected" | "read-only";

export function TopBar({ connection, troubled }: { connection: Connection; troubled: Chain[] }): JSX.Element {
  const otherTheme = useSignal(theme) === "dark" ? "light" : "dark";
  const themeLabel = `Use the ${otherTheme} theme`;
  return (
    <header class="top-bar">
      <div>
        <span class="brand">
          <img src="icon.svg" alt="" />
          ethidx
        </span>
        <Tabs isReader={connection === "read-only"} />
        <ChainChoice />
        <div class="actions">
          <span class={`connection ${connection}`} role="status">
            {capitalised(connection)}
          </span>
          <button class="button bare" title={themeLabel} aria-label={themeLabel} onClick={toggleTheme}>
            <Icon name={otherTheme} />
          </button>
          {token.value && (
            <button
              class="button bare"
              title="Forget the token"
              aria-label="Forget the token"
              onClick={() => token.set("")}
            >
              <Icon name="lock" />
            </button>
          )}
        </div>
      </div>
      {troubled.length > 0 && <Alarms chains={troubled} />}
    </header>
  );
}
