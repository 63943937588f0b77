import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { ApiError } from "../api/client";
import { usePoll } from "../api/poll";
import type { Status } from "../api/types";
import { Empty, Loading, Notice } from "../parts/states";
import { ExitedContext, justEnded } from "../state/ending";
import { linkTo, usePlace } from "../state/place";
import { NO_STATUS, StatusContext, useChains, useStatus } from "../state/status";
import { token } from "../state/token";
import { TIME_ZONE, toTheSecond } from "../text/times";
import { capitalised } from "../text/words";
import { DataView } from "../views/data/data";
import { alarmOf, inTrouble } from "./alarms";
import { Ending, endingOf } from "./ending";
import { TokenForm } from "./token-form";
import { type Connection, TopBar } from "./top-bar";
import { VIEWS } from "./views";

// The title is all that shows of a hidden tab, and it carries the alarm.
const HIDDEN_POLL_MS = 30_000;

function Outage({ error, last }: { error: ApiError; last?: Status }): JSX.Element {
  const isGone = error.code === "unreachable";
  return (
    <Notice tone="bad" title={isGone ? "No answer from ethidx." : `${error.message}.`}>
      {isGone && (
        <>
          If its run has ended, <code>ethidx serve</code> brings this page back.{" "}
        </>
      )}
      {last && `These figures are from ${toTheSecond(Date.parse(last.now))}. `}
      Trying again each second.
    </Notice>
  );
}

function CurrentView(): JSX.Element {
  const { view, params } = usePlace();
  const [all, chosen] = [useStatus().chains, useChains()];
  const View = VIEWS.find(({ name }) => name === view)?.View;
  if (all.length === 0) {
    return (
      <Empty icon="overview" title="Nothing has been indexed yet">
        Start a run on this database, such as <code>ethidx --from latest-1000</code>, and it will appear here.
      </Empty>
    );
  }
  if (View && chosen.length) return <View key={params.chain} />;
  return (
    <Empty icon="warn" title={View ? "This database has no such chain" : "There is no such view"}>
      <a href={linkTo("overview", { chain: undefined })}>Go to the overview</a>
    </Empty>
  );
}

/** All that the read token opens. A link to any other view leads here. */
function ReaderView(): JSX.Element {
  const { view } = usePlace();
  useEffect(() => {
    if (view !== "data") location.replace(linkTo("data"));
  }, [view]);
  return <DataView />;
}

export function Dashboard(): JSX.Element {
  const { data: status, error } = usePoll("status", {}, { hiddenEveryMs: HIDDEN_POLL_MS });
  const { view } = usePlace();
  const main = useRef<HTMLElement>(null);
  const ended = status && error?.code === "unreachable" ? justEnded(status) : [];
  const hasExited = ended.length > 0;
  const troubled = status && !error ? inTrouble(status.chains) : [];
  const news = hasExited ? [endingOf(ended)] : troubled.map((chain) => `⚠ ${alarmOf(chain)}`);
  const title = [...news, capitalised(view), "ethidx"].join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);
  useEffect(() => {
    scrollTo(0, 0);
  }, [view]);

  if (error?.code === "unauthorized") return <TokenForm />;
  // The server knows this token, and keeps the status from it.
  const isReader = error?.code === "forbidden" && token.value !== "";
  const outage = isReader || hasExited ? undefined : error;

  function connection(): Connection {
    if (isReader) return "read-only";
    if (hasExited) return "ended";
    if (outage) return "disconnected";
    if (troubled[0]) return troubled[0].state === "forked" ? "forked" : "stalled";
    return status ? "live" : "connecting";
  }

  return (
    <StatusContext.Provider value={status ?? NO_STATUS}>
      <button class="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <TopBar connection={connection()} troubled={troubled} />
      <main ref={main} tabIndex={-1}>
        {outage && <Outage error={outage} last={status} />}
        {hasExited && <Ending chains={ended} />}
        <div class={outage ? "view stale" : "view"}>
          <ExitedContext.Provider value={hasExited}>
            {isReader ? <ReaderView /> : status ? <CurrentView /> : !error && <Loading what="the status" />}
          </ExitedContext.Provider>
        </div>
      </main>
      {status && (
        <footer class="page-foot">
          ethidx {status.version} · schema {status.schema} · times in {view === "data" ? "UTC" : TIME_ZONE}
        </footer>
      )}
    </StatusContext.Provider>
  );
}
