import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../../api/action";
import { request } from "../../api/client";
import { usePoll } from "../../api/poll";
import type { Endpoint } from "../../api/types";
import { ChainLabel } from "../../parts/chain-label";
import { Icon } from "../../parts/icon";
import { PageHead } from "../../parts/layout";
import { Empty, Loaded, Notice } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { usePlace } from "../../state/place";
import { FIGURES } from "./columns";
import { AddDialog, RemoveDialog } from "./dialogs";
import { namedApart } from "./names";

function Switch({ endpoint, onChanged }: { endpoint: Endpoint; onChanged: () => void }): JSX.Element {
  const { id, name, url, active, chain_id } = endpoint;
  const action = useAction({ fleeting: true });
  const toggle = (): void =>
    action.run(() => request("PATCH", `rpcs/${id}`, { active: !active }).then(onChanged));
  return (
    <div class="switched">
      <button
        class="switch"
        role="switch"
        aria-checked={active}
        aria-label={`Use ${name}`}
        onClick={toggle}
      />
      <div>
        <strong>{name}</strong> <ChainLabel id={chain_id} />
        <small class="mono" title={url}>
          {url}
        </small>
        {action.error && <Notice tone="bad" title={action.error} />}
      </div>
    </div>
  );
}

export function EndpointsView(): JSX.Element {
  const endpoints = usePoll("rpcs", { chain: usePlace().params.chain });
  const [dialog, setDialog] = useState<"add" | Endpoint>();
  function onClose(): void {
    setDialog(undefined);
    endpoints.refresh();
  }

  const columns: Column<Endpoint>[] = [
    {
      title: "Endpoint",
      kind: "lead",
      cell: (row) => <Switch endpoint={row} onChanged={endpoints.refresh} />,
    },
    ...FIGURES,
    {
      title: "Remove",
      kind: "action",
      cell: (row) => (
        <button
          class="button bare"
          title="Remove"
          aria-label={`Remove ${row.name}`}
          onClick={() => setDialog(row)}
        >
          <Icon name="remove" />
        </button>
      ),
    },
  ];

  return (
    <>
      <PageHead
        title="Endpoints"
        note="How each one is doing. To have a mended one probed at once, switch it off and on."
        actions={
          <button class="button primary" onClick={() => setDialog("add")}>
            <Icon name="add" />
            Add endpoint
          </button>
        }
      />
      <div class="card">
        <Loaded polled={endpoints} what="the endpoints">
          {(rows) =>
            rows.length ? (
              <Table label="Endpoints" columns={columns} rows={namedApart(rows)} keyOf={(row) => row.id} across={4} />
            ) : (
              <Empty icon="endpoints" title="No endpoints">
                A run waits until it has one.
              </Empty>
            )
          }
        </Loaded>
      </div>
      {dialog === "add" ? (
        <AddDialog onClose={onClose} />
      ) : (
        dialog && <RemoveDialog endpoint={dialog} onClose={onClose} />
      )}
    </>
  );
}
