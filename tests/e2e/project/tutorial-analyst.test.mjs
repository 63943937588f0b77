// docs/start/analyst.md and concepts.md, run as they are printed there.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { askDuck } from "../../support/lake.mjs";
import { openTutorial } from "./tutorial.mjs";

const servers = /practice-chain/;

/** The tests have DuckDB as a library, which draws no box. So the cells are compared. */
async function duckdb({ command, shown }, folder) {
  await askDuck(`set file_search_path = '${folder}'`);
  const rows = await askDuck(readFileSync(join(folder, command.split("< ")[1]), "utf8"));
  const cellsOf = (line) => line.split("│").slice(1, -1).map((cell) => cell.trim());
  const [names, , ...shownRows] = shown.split("\n").filter((line) => line.startsWith("│")).map(cellsOf);
  const textOf = (value) => (value instanceof Date ? value.toISOString().slice(0, 10) : String(value).trim());
  assert.deepEqual(Object.keys(rows[0]), names);
  assert.deepEqual(rows.map((row) => Object.values(row).map(textOf)), shownRows);
}

test("the analyst's tutorial leads from an address to the chart that it shows", async (t) => {
  const chart = t.mock.fn(duckdb);
  const tutorial = await openTutorial(t, "analyst.md", { servers, standIns: [[/^duckdb < /, chart]] });
  await tutorial.followAll();
  assert.equal(chart.mock.callCount(), 1);
});

test("the example of the concepts prints what the page shows", async (t) => {
  const tutorial = await openTutorial(t, "concepts.md", { servers });
  await tutorial.followAll();
});
