import { afterEach, expect, test, vi } from "vitest";
import { clientConfig } from "../../src/cli/connection.ts";
import { resolveOptions } from "../../src/cli/consume/options.ts";
import { tempFile } from "./tool-file.ts";

afterEach(() => void vi.unstubAllEnvs());

test.each([
  ["a tool", (flags) => clientConfig(flags)],
  ["consume", (flags) => resolveOptions({ topic: "t", ...flags }, () => {}).settings],
])("%s takes the address from the flag, a property, the file or the environment, in that order", (_, configOf) => {
  const serversOf = (flags) => configOf(flags)["bootstrap.servers"];
  vi.stubEnv("KAFKA_BOOTSTRAP_SERVERS", " ");
  expect(() => serversOf({})).toThrow(/--bootstrap-server is required.*KAFKA_BOOTSTRAP_SERVERS/);
  vi.stubEnv("KAFKA_BOOTSTRAP_SERVERS", "env:1");
  const file = { "command-config": tempFile("metadata.broker.list=file:1") };
  const property = { ...file, "command-property": ["bootstrap.servers=property:1"] };
  const all = [{}, file, property, { ...property, "bootstrap-server": "flag:1" }];
  expect(all.map(serversOf)).toEqual(["env:1", "file:1", "property:1", "flag:1"]);
});
