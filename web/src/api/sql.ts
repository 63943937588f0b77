import { useEffect, useState } from "preact/hooks";
import { jsonParts } from "../text/json-parts";
import { type ApiError, request } from "./client";
import type { SqlColumn } from "./types";

// The server ends a query after ten seconds, and then has up to 8 MiB to send.
const PATIENCE_MS = 60_000;

/** Every value is kept as text, so that none is rounded. */
export type Cell = string | null;

export interface SqlResult {
  columns: SqlColumn[];
  rows: Cell[][];
  truncated: boolean;
}

/** A string in a column of JSON keeps its quotes, which tell it from a number there. */
function cellOf(json: string, type?: string): Cell {
  if (json === "null") return null;
  return json.startsWith('"') && type !== "json" && type !== "jsonb" ? (JSON.parse(json) as string) : json;
}

function parseResult(text: string): SqlResult {
  const members = jsonParts(text);
  const member = (name: string): string => members[members.indexOf(`"${name}"`) + 1] ?? "";
  const columns = JSON.parse(member("columns")) as SqlColumn[];
  const rowOf = (json: string): Cell[] => jsonParts(json).map((cell, i) => cellOf(cell, columns[i]?.type));
  return { columns, rows: jsonParts(member("rows")).map(rowOf), truncated: member("truncated") === "true" };
}

export type Outcome = { result: SqlResult; tookMs: number } | { error: ApiError };

interface SqlRun {
  /** Absent while the query runs. It is never that of an earlier query. */
  outcome?: Outcome;
  /** Does nothing while the query runs, since the server has room for only two. */
  repeat: () => void;
}

/** Runs a query once, and again whenever it changes. An empty one is not sent. */
export function useSql(query: string): SqlRun {
  const [repeats, setRepeats] = useState(0);
  const [last, setLast] = useState<{ run: string; outcome: Outcome }>();
  const run = `${repeats} ${query}`;

  useEffect(() => {
    if (!query) return;
    let wanted = true;
    const began = performance.now();
    const settle = (outcome: Outcome): void => {
      if (wanted) setLast({ run, outcome });
    };
    request("POST", "sql", { query }, { patienceMs: PATIENCE_MS, parse: parseResult }).then(
      (result) => settle({ result, tookMs: performance.now() - began }),
      (error: unknown) => settle({ error: error as ApiError }),
    );
    return () => {
      wanted = false;
      setLast(undefined);
    };
  }, [run]);

  const outcome = last?.run === run ? last.outcome : undefined;
  return { outcome, repeat: () => setRepeats(outcome ? repeats + 1 : repeats) };
}
