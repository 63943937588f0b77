import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { usePoll } from "../../api/poll";
import { Pager } from "../../parts/controls";
import { PageHead } from "../../parts/layout";
import { Empty, Loaded } from "../../parts/states";
import { linkWith, usePlace } from "../../state/place";
import { useChains } from "../../state/status";
import { EventTable } from "./event-table";
import { Search, termsIn } from "./search";

const PAGE_SIZE = 25;

function NoEvents({ searched, hasMore }: { searched: boolean; hasMore: boolean }): JSX.Element {
  if (hasMore) {
    return (
      <Empty icon="events" title="None in the blocks searched so far">
        Older searches further back. A contract or a range of blocks makes it quicker.
      </Empty>
    );
  }
  return (
    <Empty icon="events" title={searched ? "No stored event matches" : "No events yet"}>
      {searched
        ? "Only blocks that are stored are searched."
        : "They appear here as soon as a run stores them."}
    </Empty>
  );
}

export function EventsView(): JSX.Element {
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
  const paused = stopped || isInUse || params.cursor !== undefined;
  const query = { chain: chain?.chain_id, ...terms, cursor: params.cursor, limit: PAGE_SIZE };
  const events = usePoll("events", query, { paused });

  return (
    <>
      <PageHead
        title="Events"
        note={`The newest rows of ${chain?.name ?? "the chain"}. ${paused ? "The list is holding still." : "The list is live."}`}
        actions={
          <button class="button" onClick={() => setStopped(!stopped)}>
            {stopped ? "Resume" : "Pause"}
          </button>
        }
      />
      <Search terms={terms} />
      <div class="card" ref={list}>
        <Loaded polled={events} what="the events">
          {({ events: rows, next }) => (
            <>
              {rows.length ? (
                <EventTable events={rows} opened={opened} open={setOpened} />
              ) : (
                <NoEvents searched={searched} hasMore={next !== null} />
              )}
              <Pager
                pages={{
                  Newest: params.cursor !== undefined && linkWith({ cursor: undefined }),
                  Older: next !== null && linkWith({ cursor: next }),
                }}
              />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
