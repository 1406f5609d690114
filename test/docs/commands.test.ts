import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runCli } from "../cli/process.ts";
import { fixture, scratch } from "../debug/support.ts";

const page = readFileSync(new URL("../../docs/debugging.md", import.meta.url), "utf8");
const commands = [...page.matchAll(/```console\n\$ kafka-wire (.*)\n([^`]*)```/g)].map(([, ...parts]) => parts);

test.each(commands)("docs/debugging.md: %s prints what the page shows", async (command, shown) => {
  const paths = { "billing.pcapng": fixture("mixed-4.4-eviction"), "report.html": scratch("report.html") };
  const { stdout } = await runCli(command.split(" ").map((word) => paths[word] ?? word));
  for (const excerpt of shown.split(/^\.\.\.\n/m)) expect(stdout.toString()).toContain(excerpt);
});
