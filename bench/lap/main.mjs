// One JavaScript client's turn, alone in its process. The job is the argument.
import { readFileSync } from "node:fs";

const job = JSON.parse(process.argv[2]);
const client = await import(`../clients/${job.module}.mjs`);
const values = readFileSync(job.valuesFile, "utf8").split("\n");
const { default: run } = await import(`./${job.task}.mjs`);
await run(job, client, values);
