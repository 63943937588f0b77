import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { usePoll } from "../../api/poll";
import type { AptosEvent, Replies } from "../../api/types";
import { Badge } from "../../parts/badge";
import { PageHead } from "../../parts/layout";
import { CursorPager } from "../../parts/pager";
import { Empty, Loaded } from "../../parts/states";
import { linkWith, usePlace } from "../../state/place";
import { useChains } from "../../state/status";
import { TIME_ZONE } from "../../text/times";
import { APTOS_EVENTS } from "./aptos";
import { EventTable, EVM_EVENTS } from "./event-table";
import { Search, termsIn } from "./search";

const PAGE_SIZE = 25;

const NoEvents = ({ searched }: { searched: boolean }): JSX.Element => (
  <Empty icon="events" title={searched ? "No stored event matches" : "No events yet"}>
    {searched
      ? "Only blocks that are stored are searched."
      : "They appear here as soon as a run stores them."}
  </Empty>
);

type Events = Replies["events"]["events"];

const areOfAptos = (events: Events): events is AptosEvent[] => events.some((event) => "version" in event);

interface RowsProps {
  events: Events;
  opened?: string;
  open: (key?: string) => void;
}

const Rows = ({ events, ...rest }: RowsProps): JSX.Element =>
  areOfAptos(events) ? (
    <EventTable kind={APTOS_EVENTS} events={events} {...rest} />
  ) : (
    <EventTable kind={EVM_EVENTS} events={events} {...rest} />
  );

const Paging = ({ next, note }: Replies["events"]): JSX.Element => (
  <CursorPager name="cursor" next={next} olderText={note ? "Search further" : undefined}>
    {note}
  </CursorPager>
);

function EventsOfChain(): JSX.Element {
  const { params } = usePlace();
  const [chain] = useChains();
  const terms = termsIn(params);
  const searched = Object.keys(terms).length > 0;
  const [stopped, setStopped] = useState(false);
  const [opened, setOpened] = useState<string>();
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => setOpened(undefined), [params]);

  // Rows must not move from under the pointer or the keyboard's focus.
  const isInUse = opened !== undefined || !!list.current?.querySelector("tbody:hover, tbody :focus-visible");
  // A search may be dear, so it is asked once.
  const isNewest = !searched && params.cursor === undefined;
  const paused = stopped || isInUse || !isNewest;
  const query = { chain: chain?.chain_id, ...terms, cursor: params.cursor, limit: PAGE_SIZE };
  const events = usePoll("events", query, { paused });

  return (
    <>
      <PageHead
        title="Events"
        note={`Stored on ${chain?.name ?? "the chain"}, newest first. Times are in ${TIME_ZONE}.`}
        actions={
          isNewest && (
            <>
              <Badge tone={paused ? "quiet" : "busy"} text={paused ? "Holding still" : "Updating"} />
              <button class="button" onClick={() => setStopped(!stopped)}>
                {stopped ? "Resume" : "Pause"}
              </button>
            </>
          )
        }
      />
      <Search terms={terms} onAptos={chain?.kind === "aptos"} onRepeat={events.refresh} />
      <div class="card" ref={list}>
        <Loaded polled={events} what="the events">
          {(page) => (
            <>
              {page.events.length > 0 && <Rows events={page.events} opened={opened} open={setOpened} />}
              {page.events.length === 0 && page.next === null && <NoEvents searched={searched} />}
              <Paging {...page} />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}

/** The URL is made to name the chain, so that a shared link keeps its rows when another chain is indexed. */
export function EventsView(): JSX.Element | null {
  const { params } = usePlace();
  const [chain] = useChains();
  useEffect(() => {
    if (!params.chain) location.replace(linkWith({ chain: chain?.chain_id }));
  }, [params]);
  return params.chain ? <EventsOfChain /> : null;
}
