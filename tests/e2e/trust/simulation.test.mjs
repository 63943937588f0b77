// A few seeds of the simulation. SEEDS="7 8" names others, and scripts/simulate runs many.
import { test } from "node:test";
import { simulate } from "../../simulation/simulate.mjs";

for (const seed of (process.env.SEEDS ?? "2 3 4").trim().split(/\s+/)) test(`seed ${seed}`, (t) => simulate(t, seed));
