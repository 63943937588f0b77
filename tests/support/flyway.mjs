// Migrates a database as Flyway does, without ethidx.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { REPOSITORY } from "./ethidx.mjs";
import { postgresProgram, runScript } from "./postgres.mjs";

const FOLDER = join(REPOSITORY, "sql");

/** The signed CRC-32 of the lines without their ends. Node 18 has CRC-32 only in gzip's trailer. */
export function checksum(text) {
  const zipped = gzipSync(text.replace(/^\ufeff|[\r\n]/g, ""));
  return zipped.readInt32LE(zipped.length - 8);
}

/** The history row of each file in sql/, in order. */
export const MIGRATIONS = readdirSync(FOLDER)
  .map((script) => {
    const [, version, description] = /^V(\d+)__(.+)\.sql$/.exec(script);
    const sum = checksum(readFileSync(join(FOLDER, script), "utf8"));
    return { version, description: description.replaceAll("_", " "), type: "SQL", script, checksum: sum };
  })
  .sort((a, b) => a.version - b.version);

export const createHistory = (db, schema = "public") =>
  db.query(`
    create table ${schema}.flyway_schema_history (
      installed_rank integer not null, version varchar(50), description varchar(200) not null,
      type varchar(20) not null, script varchar(1000) not null, checksum integer,
      installed_by varchar(100) not null, installed_on timestamp not null default now(),
      execution_time integer not null, success boolean not null,
      constraint flyway_schema_history_pk primary key (installed_rank));
    create index flyway_schema_history_s_idx on ${schema}.flyway_schema_history (success)`);

export function addHistoryRow(db, row, schema = "public") {
  return db.query(
    `insert into ${schema}.flyway_schema_history
     select coalesce($1, max(installed_rank) + 1, 1), $2, $3, $4, $5, $6, 'flyway', now(), 12, $7
     from ${schema}.flyway_schema_history`,
    [row.rank, row.version, row.description, row.type, row.script, row.checksum, row.success ?? true],
  );
}

export async function applyMigrations(db, schema = "public") {
  for (const migration of MIGRATIONS) {
    const steps = ["-c", `set search_path = ${schema}`, "-f", join(FOLDER, migration.script)];
    runScript(db, steps);
    await addHistoryRow(db, migration, schema);
  }
}

export const history = (db, schema = "public") =>
  db.query(`select * from ${schema}.flyway_schema_history order by installed_rank`);

/** Every definition and row, less the random key that pg_dump writes. */
export function dump(db, ...flags) {
  const text = execFileSync(postgresProgram("pg_dump"), [...flags, db.url], { encoding: "utf8" });
  return text.replace(/^\\(un)?restrict .*/gm, "");
}
