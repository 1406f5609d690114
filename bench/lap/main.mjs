// One JavaScript client's turn, alone in its process. The job is the argument.
import { readFileSync } from "node:fs";

const job = JSON.parse(process.argv[2]);
const client = await import(`../clients/${job.module}.mjs`);
const lines = readFileSync(job.recordsFile, "utf8").split("\n");
const values = lines.map((line) => line.split("\t", 1)[0]);
if (job.caFile) job.ca = readFileSync(job.caFile, "utf8");
const { default: run } = await import(`./${job.task}.mjs`);
await run(job, client, values, lines);
