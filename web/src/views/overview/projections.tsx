import type { JSX } from "preact";
import type { Chain, Projection } from "../../api/types";
import { StateBadge } from "../../parts/badge";
import { Card } from "../../parts/layout";
import { Notice } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { count } from "../../text/numbers";
import { capitalised, unitOf, unmasked } from "../../text/words";

const isStuck = ({ state }: Projection): boolean => state === "failed" || state === "blocked";

export const StuckProjections = ({ chain }: { chain: Chain }): JSX.Element => (
  <>
    {chain.projections.filter(isStuck).map(({ name, state, reason }) => (
      <Notice key={name} tone="bad" title={`The projection ${name} ${state === "failed" ? "has stopped" : "cannot go on"}:`}>
        {unmasked(reason ?? "")}
      </Notice>
    ))}
  </>
);

function noteOn(projection: Projection): string {
  const rebuild = projection.rebuilding ? "In a rebuild; readers see the old state. " : "";
  return rebuild + (isStuck(projection) ? "" : capitalised(projection.reason ?? ""));
}

export function Projections({ chain }: { chain: Chain }): JSX.Element | null {
  if (chain.projections.length === 0) return null;
  const unit = unitOf(chain);
  const columns: Column<Projection>[] = [
    { title: "Projection", kind: "lead", cell: ({ name }) => name },
    { title: "State", kind: "state", cell: ({ state }) => <StateBadge state={state} /> },
    { title: "Streams", cell: ({ cursors }) => cursors.map(({ stream }) => stream).join(", ") },
    { title: `Last ${unit}`, kind: "number", cell: ({ applied_block }) => count(applied_block < 0 ? null : applied_block) },
    { title: `${capitalised(unit)}s behind`, kind: "number", cell: ({ lag_blocks }) => count(lag_blocks) },
    { title: "Note", kind: "text", cell: noteOn },
  ];
  return (
    <Card title="Projections">
      <Table label="Projections" columns={columns} rows={chain.projections} keyOf={({ name }) => name} />
    </Card>
  );
}
