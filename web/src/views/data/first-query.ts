import type { Relation } from "../../api/types";

const FIRST_ROWS = 100;
const LINE_LENGTH = 96;

// The words that PostgreSQL does not take for the name of a column or a table.
const RESERVED = new Set(
  `all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate
  collation column concurrently constraint create cross current_catalog current_date current_role
  current_schema current_time current_timestamp current_user default deferrable desc distinct do else end
  except false fetch for foreign freeze from full grant group having ilike in initially inner intersect into
  is isnull join lateral leading left like limit localtime localtimestamp natural not notnull null offset on
  only or order outer overlaps placing primary references returning right select session_user similar some
  symmetric system_user table tablesample then to trailing true union unique user using variadic verbose
  when where window with`.split(/\s+/),
);

export const quoted = (name: string): string =>
  /^[a-z_][a-z0-9_]*$/.test(name) && !RESERVED.has(name) ? name : `"${name.replaceAll('"', '""')}"`;

function selectList(names: string[]): string {
  const lines = ["select"];
  for (const [index, name] of names.entries()) {
    const item = ` ${quoted(name)}${index + 1 < names.length ? "," : ""}`;
    const line = lines.pop() ?? "";
    if (line.length + item.length <= LINE_LENGTH) lines.push(line + item);
    else lines.push(line, `      ${item}`);
  }
  return lines.join("\n");
}

/** It names each column, because `*` would take in those that a reader may not see. */
export function firstQuery({ schema, name, key, columns }: Relation): string {
  // The whole key is given, so that its index finds the newest rows with no sort.
  const isInChainOrder = key[1] === "block_number" || key[1] === "version";
  return [
    selectList(columns.map((column) => column.name)),
    `from ${quoted(schema)}.${quoted(name)}`,
    ...(isInChainOrder ? [`order by ${key.map((part) => `${quoted(part)} desc`).join(", ")}`] : []),
    `limit ${FIRST_ROWS}`,
  ].join("\n");
}
