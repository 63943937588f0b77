import type { JSX } from "preact";
import type { Chain, Removed, Webhook } from "../../api/types";
import { StateBadge } from "../../parts/badge";
import { Card } from "../../parts/layout";
import { Notice } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { Time } from "../../parts/time";
import { count } from "../../text/numbers";
import { capitalised, unitOf } from "../../text/words";

const isStuck = ({ state }: Webhook): boolean => state === "failing" || state === "blocked";

export const StuckOutputs = ({ chain }: { chain: Chain }): JSX.Element => (
  <>
    {chain.webhooks.filter(isStuck).map(({ name, reason }) => (
      <Notice key={name} tone="bad" title={`The webhook ${name} cannot deliver:`}>
        {reason}
      </Notice>
    ))}
    {chain.archive?.error && (
      <Notice tone="bad" title="The archive is behind:">
        {chain.archive.error}
      </Notice>
    )}
  </>
);

const WEBHOOK_COLUMNS: Column<Webhook>[] = [
  { title: "Webhook", kind: "lead", cell: ({ name }) => name },
  { title: "State", kind: "state", cell: ({ state }) => <StateBadge state={state} /> },
  { title: "Sends", cell: ({ view, receiver }) => `${view} to ${receiver}` },
  { title: "Blocks behind", kind: "number", cell: ({ lag_blocks }) => count(lag_blocks) },
  { title: "Delivered", kind: "number", cell: ({ delivered }) => count(delivered) },
  { title: "Unsent", kind: "number", cell: ({ pending }) => count(pending) },
  { title: "Failing since", cell: ({ failing_since }) => <Time at={failing_since} /> },
];

function Retention({ chain }: { chain: Chain }): JSX.Element | null {
  const { archive, removed } = chain;
  if (!archive && removed.length === 0) return null;
  const unit = unitOf(chain);
  const columns: Column<Removed>[] = [
    { title: "Stream", kind: "lead", cell: ({ stream }) => stream },
    { title: "Task", cell: ({ task }) => task },
    {
      title: `${capitalised(unit)}s removed`,
      kind: "text",
      cell: ({ ranges }) => ranges.map((range) => `${count(range.from_block)} to ${count(range.to_block)}`).join("; "),
    },
  ];
  const last = archive?.last_block ?? null;
  const reach = last === null ? `has no ${unit} yet` : `goes up to ${unit} ${count(last)}`;
  return (
    <Card title="Old rows" note={archive && `The archive in ${archive.folder} ${reach}.`}>
      {removed.length > 0 && <Table label="Removed" columns={columns} rows={removed} keyOf={({ stream, task }) => `${stream} ${task}`} />}
    </Card>
  );
}

export const Outputs = ({ chain }: { chain: Chain }): JSX.Element => (
  <>
    {chain.webhooks.length > 0 && (
      <Card title="Webhooks">
        <Table label="Webhooks" columns={WEBHOOK_COLUMNS} rows={chain.webhooks} keyOf={({ name }) => name} />
      </Card>
    )}
    <Retention chain={chain} />
  </>
);
