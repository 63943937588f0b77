import type { JSX } from "preact";
import type { StoredEvent } from "../../api/types";
import { CopyButton } from "../../parts/copy";
import { Icon } from "../../parts/icon";
import { type Column, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { linkTo } from "../../state/place";
import { count, counted } from "../../text/numbers";
import { shortHex, unmasked } from "../../text/words";
import { DecodingBadge, nameOf, valueOf } from "./decoding";
import { EventDetail } from "./detail";
import { ExplorerLink } from "./explorer";

const PARAMETERS_SHOWN = 4;

const keyOf = (event: StoredEvent): string =>
  `${event.block_number}/${event.transaction_index}/${event.log_index}`;

const titleOf = ({ event_name, event_signature }: StoredEvent): string =>
  event_name ?? shortHex(event_signature ?? "No topics");

export const blockLink = (block: number): JSX.Element => (
  <span class="value">
    <a href={linkTo("events", { from_block: block, to_block: block })}>{count(block)}</a>
    <ExplorerLink subject="block" value={String(block)} />
  </span>
);

export const FirstParameters = ({ all }: { all: [name: string, value: string][] }): JSX.Element => (
  <ul class="parameters">
    {all.slice(0, PARAMETERS_SHOWN).map(([name, value], index) => (
      <li key={index}>
        <span class="muted">{name}</span> <bdi class="mono">{shortHex(unmasked(value))}</bdi>
      </li>
    ))}
    {all.length > PARAMETERS_SHOWN && <li class="muted">{all.length - PARAMETERS_SHOWN} more</li>}
  </ul>
);

export const searchFor = (term: "contract" | "transaction", hex: string): JSX.Element => (
  <span class="value">
    <a class="mono" href={linkTo("events", { [term]: hex })} title={hex}>
      {shortHex(hex)}
    </a>
    <CopyButton text={hex} what={shortHex(hex)} />
    <ExplorerLink subject={term === "contract" ? "address" : "tx"} value={hex} />
  </span>
);

function Parameters({
  event: { parameters, topics, data_bytes, decoding },
}: {
  event: StoredEvent;
}): JSX.Element {
  if (decoding === "none") {
    return (
      <span class="muted">{`${counted(topics.length, "topic")}, ${counted(data_bytes, "byte")} of data`}</span>
    );
  }
  return <FirstParameters all={parameters.map((one, index) => [nameOf(one, index), valueOf(one)])} />;
}

const FIGURES: Column<StoredEvent>[] = [
  { title: "Parameters", kind: "text", cell: (event) => <Parameters event={event} /> },
  { title: "Decoding", kind: "state", cell: (event) => <DecodingBadge event={event} /> },
  { title: "Contract", cell: (event) => searchFor("contract", event.contract_address) },
  { title: "Transaction", cell: (event) => searchFor("transaction", event.transaction_hash) },
  { title: "Block", kind: "number", cell: (event) => blockLink(event.block_number) },
  { title: "Log index", kind: "number", cell: (event) => count(event.log_index) },
  { title: "Time", kind: "number", cell: (event) => <Time at={event.block_timestamp} /> },
];

/** How the events of one kind of chain are shown. */
export interface EventKind<Event> {
  keyOf: (event: Event) => string;
  titleOf: (event: Event) => string;
  figures: Column<Event>[];
  Detail: (props: { event: Event }) => JSX.Element;
}

export const EVM_EVENTS: EventKind<StoredEvent> = { keyOf, titleOf, figures: FIGURES, Detail: EventDetail };

interface Props<Event> {
  kind: EventKind<Event>;
  events: Event[];
  /** The key of the row whose detail is shown. */
  opened?: string;
  open: (key?: string) => void;
}

export function EventTable<Event>({ kind, events, opened, open }: Props<Event>): JSX.Element {
  const isOpen = (event: Event): boolean => kind.keyOf(event) === opened;
  const name: Column<Event> = {
    title: "Event",
    kind: "lead",
    cell: (event) => (
      <button
        class="opener"
        aria-expanded={isOpen(event)}
        onClick={() => open(isOpen(event) ? undefined : kind.keyOf(event))}
      >
        <Icon name="next" />
        <span>{kind.titleOf(event)}</span>
      </button>
    ),
  };
  const detailOf = (event: Event): JSX.Element | false => isOpen(event) && <kind.Detail event={event} />;
  const columns = [name, ...kind.figures];
  return <Table label="Events" columns={columns} rows={events} keyOf={kind.keyOf} detailOf={detailOf} />;
}
