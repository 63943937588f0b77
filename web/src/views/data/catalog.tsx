import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { usePoll } from "../../api/poll";
import type { Relation } from "../../api/types";
import { Icon } from "../../parts/icon";
import { Card } from "../../parts/layout";
import { Loaded } from "../../parts/states";
import { count } from "../../text/numbers";
import { unmasked } from "../../text/words";
import { shortType } from "./column-types";
import { firstQuery, quoted } from "./first-query";

// There may be thousands of views, and the groups below them must stay within reach.
const [FIRST_SHOWN, MORE_SHOWN] = [25, 200];

const GROUPS: [Relation["kind"], string][] = [
  ["projection", "Projections"],
  ["view", "Typed views"],
  ["data", "Chain data"],
];

interface Props {
  onChoose: (sql: string) => void;
}

/** Those with every word in their name come first, then those that need a column's name too. */
function matching(relations: Relation[], search: string): Relation[] {
  const words = search.toLowerCase().split(/\s+/);
  const hasAll = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const [byName, byColumn]: [Relation[], Relation[]] = [[], []];
  for (const relation of relations) {
    const name = `${relation.schema}.${relation.name}`;
    if (hasAll(name)) byName.push(relation);
    else if (hasAll([name, ...relation.columns.map((column) => column.name)].join(" ")))
      byColumn.push(relation);
  }
  return [...byName, ...byColumn];
}

function Entry({ relation, onChoose }: Props & { relation: Relation }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const name = unmasked(relation.name);
  function choose(): void {
    setOpen(true);
    onChoose(firstQuery(relation));
  }
  // The columns open by themselves too, so that a look at them spares the query that is being written.
  return (
    <li class="relation">
      <button
        class="opener"
        aria-label={`Columns of ${name}`}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        <Icon name="next" />
      </button>
      <button class="relation-name mono" title={`Query ${relation.schema}.${name}`} onClick={choose}>
        {name}
      </button>
      {isOpen && (
        <dl>
          {relation.columns.map((column) => (
            <div key={column.name}>
              <dt class="mono">{unmasked(quoted(column.name))}</dt>
              <dd class="muted">{shortType(column)}</dd>
            </div>
          ))}
        </dl>
      )}
    </li>
  );
}

function Group({
  title,
  relations,
  onChoose,
}: Props & { title: string; relations: Relation[] }): JSX.Element {
  const [shown, setShown] = useState(FIRST_SHOWN);
  const left = relations.length - shown;
  // Only the views are outside the search path, so a query must name their schema.
  const schema = relations[0]?.kind === "view" && relations[0].schema;
  return (
    <details open aria-label={title}>
      <summary>
        {title} {schema && <code>{quoted(schema)}.*</code>}{" "}
        <span class="muted">{count(relations.length)}</span>
      </summary>
      <ul>
        {relations.slice(0, shown).map((relation) => (
          <Entry key={`${relation.schema}.${relation.name}`} relation={relation} onChoose={onChoose} />
        ))}
      </ul>
      {left > 0 && (
        <button class="text-button" onClick={() => setShown(shown + MORE_SHOWN)}>
          Show {count(Math.min(left, MORE_SHOWN))} more
        </button>
      )}
    </details>
  );
}

function Groups({ all, search, onChoose }: Props & { all: Relation[]; search: string }): JSX.Element {
  const found = useMemo(() => matching(all, search), [all, search]);
  return (
    <div class="relations" key={search}>
      {GROUPS.map(([kind, title]) => {
        const relations = found.filter((relation) => relation.kind === kind);
        return relations.length > 0 && <Group key={kind} {...{ title, relations, onChoose }} />;
      })}
      {found.length === 0 && (
        <p class="muted" role="status">
          No table or column has that name.
        </p>
      )}
    </div>
  );
}

export function Catalog({ onChoose }: Props): JSX.Element {
  // The list is long and seldom changes, so it is asked once.
  const tables = usePoll("tables", {}, { paused: true });
  const [search, setSearch] = useState("");
  const reload = (
    <button class="button bare" title="Reload the list" aria-label="Reload the list" onClick={tables.refresh}>
      <Icon name="retry" />
    </button>
  );
  return (
    <div class="catalog">
      <Card title="Tables" actions={reload}>
        <input
          type="search"
          aria-label="Find a table or a column"
          placeholder="Find a table or a column"
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          value={search}
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
        <Loaded polled={tables} what="the tables">
          {({ rows }) => <Groups all={rows} search={search} onChoose={onChoose} />}
        </Loaded>
      </Card>
    </div>
  );
}
