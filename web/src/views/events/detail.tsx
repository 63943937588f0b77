import type { ComponentChildren, JSX } from "preact";
import type { StoredEvent } from "../../api/types";
import { count, counted } from "../../text/numbers";
import { DECODINGS, nameOf, valueOf } from "./decoding";

interface LineProps {
  label: string;
  note?: string;
  children: ComponentChildren;
}

export const Line = ({ label, note, children }: LineProps): JSX.Element => (
  <div>
    <dt>
      {label} <span class="muted">{note}</span>
    </dt>
    <dd class="mono">{children}</dd>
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
          {declaration && <Line label="Declaration">{declaration.text}</Line>}
          {parameters.map((parameter, index) => (
            <Line
              key={index}
              label={nameOf(parameter, index)}
              note={parameter.type + (parameter.indexed ? " indexed" : "")}
            >
              {valueOf(parameter)}
            </Line>
          ))}
        </dl>
      </section>
      <section>
        <h3>Raw log</h3>
        <dl>
          <Line label="Contract">{event.contract_address}</Line>
          <Line label="Transaction" note={`index ${count(event.transaction_index)}`}>
            {event.transaction_hash}
          </Line>
          <Line label="Block hash">{event.block_hash}</Line>
          {topics.map((topic, index) => (
            <Line key={index} label={`Topic ${index}`}>
              {topic}
            </Line>
          ))}
          <Line label="Data" note={counted(data_bytes, "byte")}>
            {data}
            {isCut && "… (cut short)"}
          </Line>
        </dl>
      </section>
    </div>
  );
}
