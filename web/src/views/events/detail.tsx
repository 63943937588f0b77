import type { JSX } from "preact";
import type { StoredEvent } from "../../api/types";
import { CopyButton } from "../../parts/copy";
import { count, counted } from "../../text/numbers";
import { unmasked } from "../../text/words";
import { DECODINGS, nameOf } from "./decoding";
import { ExplorerLink, type Subject } from "./explorer";

interface LineProps {
  label: string;
  note?: string;
  value: string | number;
  /** Only its beginning is here, which is no use to copy. */
  isCut?: boolean;
  /** What a block explorer knows it as. */
  subject?: Subject;
}

export const Line = ({ label, note, value, isCut, subject }: LineProps): JSX.Element => (
  <div>
    <dt>
      {label} <span class="muted">{note}</span>
    </dt>
    <dd class="mono">
      {unmasked(String(value))}
      {isCut ? "… (cut short)" : <CopyButton text={String(value)} what={label} />}
      {subject && <ExplorerLink subject={subject} value={String(value)} />}
    </dd>
  </div>
);

export function EventDetail({ event }: { event: StoredEvent }): JSX.Element {
  const { declaration, parameters, topics, data, data_bytes } = event;
  const isCut = data.length < "0x".length + 2 * data_bytes;
  return (
    <div class="event-detail">
      <section>
        <h3>Decoding</h3>
        <p>
          {DECODINGS[event.decoding].meaning}
          {declaration?.source && <span class="muted"> ({declaration.source})</span>}.
        </p>
        <dl>
          {declaration && <Line label="Declaration" value={declaration.text} />}
          {parameters.map((parameter, index) => (
            <Line
              key={index}
              label={nameOf(parameter, index)}
              note={parameter.type + (parameter.indexed ? " indexed" : "")}
              value={parameter.value ?? ""}
              isCut={parameter.truncated}
              subject={parameter.type === "address" ? "address" : undefined}
            />
          ))}
        </dl>
      </section>
      <section>
        <h3>Raw log</h3>
        <dl>
          <Line label="Contract" value={event.contract_address} subject="address" />
          <Line
            label="Transaction"
            note={`index ${count(event.transaction_index)}`}
            value={event.transaction_hash}
            subject="tx"
          />
          <Line label="Block" value={event.block_number} subject="block" />
          <Line label="Block hash" value={event.block_hash} />
          <Line label="Log index" value={event.log_index} />
          {topics.map((topic, index) => (
            <Line key={index} label={`Topic ${index}`} value={topic} />
          ))}
          <Line label="Data" note={counted(data_bytes, "byte")} value={data} isCut={isCut} />
        </dl>
      </section>
    </div>
  );
}
