import type { JSX } from "preact";
import type { AptosEvent } from "../../api/types";
import { Time } from "../../parts/time";
import { count, counted } from "../../text/numbers";
import { shortHex, unmasked } from "../../text/words";
import { Line } from "./detail";
import { blockLink, type EventKind, FirstParameters, searchFor } from "./event-table";

const hasHandle = ({ account_address }: AptosEvent): boolean => !/^0x0+$/.test(account_address);

const textOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

const fieldsOf = ({ data }: AptosEvent): [string, string][] =>
  Object.entries(data ?? {}).map(([name, value]) => [unmasked(name), textOf(value)]);

/** The address, module and name of its type. */
const partsOf = ({ type }: AptosEvent): string[] => unmasked(type).replace(/<.*/, "").split("::");

const TooLarge = ({ event }: { event: AptosEvent }): JSX.Element => (
  <span class="muted">{`${counted(event.data_bytes, "byte")}, too many to show here`}</span>
);

const Detail = ({ event }: { event: AptosEvent }): JSX.Element => (
  <div class="event-detail">
    <section>
      <h3>Data</h3>
      {event.data === null && <TooLarge event={event} />}
      <dl>
        {fieldsOf(event).map(([name, value]) => (
          <Line key={name} label={name} value={value} />
        ))}
      </dl>
    </section>
    <section>
      <h3>{hasHandle(event) ? "Handle event" : "Module event"}</h3>
      <dl>
        <Line label="Type" value={event.type} />
        <Line
          label="Transaction"
          note={`event ${count(event.event_index)}`}
          value={event.transaction_hash}
          subject="tx"
        />
        {hasHandle(event) && (
          <>
            <Line
              label="Handle"
              note={`creation number ${event.creation_number}`}
              value={event.account_address}
              subject="address"
            />
            <Line label="Sequence number" value={event.sequence_number} />
          </>
        )}
      </dl>
    </section>
  </div>
);

export const APTOS_EVENTS: EventKind<AptosEvent> = {
  keyOf: (event) => `${event.version}/${event.event_index}`,
  titleOf: (event) => partsOf(event).slice(1).join("::") || shortHex(unmasked(event.type)),
  Detail,
  figures: [
    {
      title: "Data",
      kind: "text",
      cell: (event) =>
        event.data === null ? <TooLarge event={event} /> : <FirstParameters all={fieldsOf(event)} />,
    },
    { title: "Contract", cell: (event) => searchFor("contract", partsOf(event)[0] ?? "") },
    { title: "Transaction", cell: (event) => searchFor("transaction", event.transaction_hash) },
    { title: "Version", kind: "number", cell: (event) => blockLink(event.version) },
    { title: "Time", kind: "number", cell: (event) => <Time at={event.block_timestamp} /> },
  ],
};
