// Runs a program with TEST_RABBITMQ_URL set to a throwaway broker.
//   node tests/support/with-rabbitmq.mjs PROGRAM [ARGUMENT...]
import { spawnSync } from "node:child_process";
import { rabbitmq } from "./rabbitmq.mjs";

const [program, ...args] = process.argv.slice(2);
const env = { ...process.env, TEST_RABBITMQ_URL: (await rabbitmq()).url };
process.exit(spawnSync(program, args, { env, stdio: "inherit" }).status ?? 1);
