// For --import: has any program say how much memory it took.
import { writeSync } from "node:fs";
import { peakResidentBytes } from "./meter.mjs";

process.on("exit", () => writeSync(2, `peak ${peakResidentBytes()}\n`));
