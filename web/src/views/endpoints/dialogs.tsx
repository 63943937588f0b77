import type { JSX } from "preact";
import { request } from "../../api/client";
import type { Endpoint } from "../../api/types";
import { Field, type Fields } from "../../parts/controls";
import { FormDialog } from "../../parts/dialog";
import { useChains } from "../../state/status";

const numberIn = (text?: string): number | undefined => (text ? Number(text) : undefined);

function add({ url, name, chain, slots, rate, header }: Fields): Promise<void> {
  const [, key, value] = /^([^:]+):\s*(.*)$/.exec(header ?? "") ?? [];
  const headers = key ? { [key.trim()]: value } : undefined;
  const numbers = { chain_id: numberIn(chain), slots: numberIn(slots), rate: numberIn(rate) };
  return request("POST", "rpcs", { url, name, headers, ...numbers });
}

export function AddDialog({ onClose }: { onClose: () => void }): JSX.Element {
  const chains = useChains();
  return (
    <FormDialog title="Add an endpoint" verb="Add" submit={add} onClose={onClose}>
      <p class="muted">
        Every run of the chain takes it up at once. Keys in its URL and header are never shown again.
      </p>
      <Field label="URL" name="url" required inputMode="url" placeholder="https://eth.example/KEY" />
      <div class="field-pair">
        <Field label="Name" name="name" placeholder="Its host" />
        <label class="field">
          <span>Chain</span>
          <select name="chain">
            {chains.map(({ chain_id, name }) => (
              <option key={chain_id} value={chain_id}>
                {name}
              </option>
            ))}
          </select>
        </label>
        <Field label="Workers at once" name="slots" type="number" min={1} max={1000} placeholder="24" />
        <Field
          label="Calls a second"
          name="rate"
          type="number"
          min={0.001}
          step="any"
          placeholder="No limit"
        />
      </div>
      <Field label="Header" name="header" pattern="[^:]+:.+" title="Name: value" placeholder="Name: value" />
    </FormDialog>
  );
}

export function RemoveDialog({
  endpoint,
  onClose,
}: {
  endpoint: Endpoint;
  onClose: () => void;
}): JSX.Element {
  const remove = (): Promise<void> => request("DELETE", `rpcs/${endpoint.id}`);
  return (
    <FormDialog title={`Remove ${endpoint.name}?`} verb="Remove" dangerous submit={remove} onClose={onClose}>
      <p class="muted">
        Its URL and keys are deleted. The blocks that it served stay.
        {endpoint.origin !== "api" &&
          ` A ${endpoint.origin} names it, so it comes back when a run starts with it. To keep it out, switch it off.`}
      </p>
    </FormDialog>
  );
}
