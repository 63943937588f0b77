// Typed views, and the transactions that get in their way.
import pg from "pg";

export const viewsIn = (db, schema = "decoded") =>
  db.column("select viewname::text from pg_views where schemaname = $1 order by 1", [schema]);

/** The [name, type] of each column after the eight that identify a row. */
export async function parameterColumns(db, view) {
  const columns = await db.query(
    `select attname::text as name, atttypid::regtype::text as type from pg_attribute
     where attrelid = $1::regclass and attnum > 8 order by attnum`,
    [view],
  );
  return columns.map(({ name, type }) => [name, type]);
}

/** Runs `statement` in a transaction that stays open until the returned function is called or `t` ends. */
export async function holdOpen(t, db, statement) {
  const client = new pg.Client(db.url).on("error", () => {});
  await client.connect();
  await client.query(`begin isolation level repeatable read; ${statement}`);
  let ended;
  const end = () => (ended ??= client.end());
  t.after(end);
  return end;
}
