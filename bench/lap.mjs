// One client's turn, alone in its process. The job is the argument, and the result is the last line of output.
import { writeSync } from "node:fs";
import { feed } from "./feed.mjs";
import { peakResidentBytes } from "./memory.mjs";
import { Tally } from "./tally.mjs";

const job = JSON.parse(process.argv[2]);
const client = await import(`./clients/${job.module}.mjs`);
if (job.group) await client[job.style](job, new Tally(job, finish));
else finish(await feed(job, await client[job.style](job)));

function finish(result) {
  writeSync(1, `\n${JSON.stringify({ ...result, peakBytes: peakResidentBytes() })}`);
  process.exit();
}
