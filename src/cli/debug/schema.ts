import { describeProtocol } from "../../debug/conformance/schema.ts";
import { defineCommand } from "../command.ts";
import { printLines } from "../print.ts";

const FOOTER = `It is taken from the codecs themselves. docs/bindings.md describes it.

Example:
  kafka-wire schema > schema.json`;

export const schema = defineCommand({ usage: "schema", flags: { json: {} }, footer: FOOTER }, async () => {
  await printLines([JSON.stringify(describeProtocol(), null, 2)]);
  return 0;
});
