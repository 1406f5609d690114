// Does the job with each of the settings in its argument, prints the outcomes, and must then exit by itself.
import process from "node:process";
import { outcomeOf } from "./job.mjs";

const outcomes = [];
for (const settings of JSON.parse(process.argv[2])) outcomes.push(await outcomeOf(settings));
console.log(JSON.stringify(outcomes));
