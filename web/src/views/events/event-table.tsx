import type { JSX } from "preact";
import type { StoredEvent } from "../../api/types";
import { Icon } from "../../parts/icon";
import { type Column, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { linkTo } from "../../state/place";
import { count, counted } from "../../text/numbers";
import { shortHex } from "../../text/words";
import { DecodingBadge, nameOf, valueOf } from "./decoding";
import { EventDetail } from "./detail";

const PARAMETERS_SHOWN = 4;

const keyOf = (event: StoredEvent): string =>
  `${event.block_number}/${event.transaction_index}/${event.log_index}`;

const titleOf = ({ event_name, event_signature }: StoredEvent): string =>
  event_name ?? shortHex(event_signature ?? "No topics");

const searchFor = (term: string, hex: string): JSX.Element => (
  <a class="mono" href={linkTo("events", { [term]: hex })} title={hex}>
    {shortHex(hex)}
  </a>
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
  return (
    <ul class="parameters">
      {parameters.slice(0, PARAMETERS_SHOWN).map((parameter, index) => (
        <li key={index}>
          <span class="muted">{nameOf(parameter, index)}</span>{" "}
          <bdi class="mono">{shortHex(valueOf(parameter))}</bdi>
        </li>
      ))}
      {parameters.length > PARAMETERS_SHOWN && (
        <li class="muted">{parameters.length - PARAMETERS_SHOWN} more</li>
      )}
    </ul>
  );
}

const FIGURES: Column<StoredEvent>[] = [
  { title: "Parameters", kind: "text", cell: (event) => <Parameters event={event} /> },
  { title: "Decoding", kind: "state", cell: (event) => <DecodingBadge event={event} /> },
  { title: "Contract", cell: (event) => searchFor("contract", event.contract_address) },
  { title: "Transaction", cell: (event) => searchFor("transaction", event.transaction_hash) },
  {
    title: "Block",
    kind: "number",
    cell: ({ block_number }) => (
      <a href={linkTo("events", { from_block: block_number, to_block: block_number })}>
        {count(block_number)}
      </a>
    ),
  },
  { title: "Time", kind: "number", cell: (event) => <Time at={event.block_timestamp} /> },
];

interface Props {
  events: StoredEvent[];
  /** The key of the row whose detail is shown. */
  opened?: string;
  open: (key?: string) => void;
}

export function EventTable({ events, opened, open }: Props): JSX.Element {
  const isOpen = (event: StoredEvent): boolean => keyOf(event) === opened;
  const name: Column<StoredEvent> = {
    title: "Event",
    kind: "lead",
    cell: (event) => (
      <button
        class="opener"
        aria-expanded={isOpen(event)}
        onClick={() => open(isOpen(event) ? undefined : keyOf(event))}
      >
        <Icon name="next" />
        <span>{titleOf(event)}</span>
      </button>
    ),
  };
  const detailOf = (event: StoredEvent): JSX.Element | false =>
    isOpen(event) && <EventDetail event={event} />;
  return (
    <Table label="Events" columns={[name, ...FIGURES]} rows={events} keyOf={keyOf} detailOf={detailOf} />
  );
}
