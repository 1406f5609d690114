import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build } from "esbuild";
import { describe, expect, test, vi } from "vitest";
import { ERROR_MEANINGS } from "../../src/debug/conformance/meanings/errors.ts";
import { MEANINGS } from "../../src/debug/conformance/meanings/index.ts";
import { defineApi } from "../../src/protocol/api.ts";
import * as protocol from "../../src/protocol/index.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const ALL = Object.keys(protocol.apis);

const codecsIn = (code: string) => ALL.filter((name) => new RegExp(`name: "${name}",\\s+key: \\d`).test(code));

async function bundleOf(contents: string, options: BuildOptions): Promise<string> {
  const stdin = { contents, resolveDir: root };
  const { outputFiles, warnings } = await build({ stdin, bundle: true, format: "esm", ...options, write: false });
  expect(warnings).toEqual([]);
  return outputFiles[0].text;
}

test("every API is also exported alone", () => {
  expect({ ...protocol }).toMatchObject(protocol.apis);
});

describe.each<[string, BuildOptions]>([
  ["node", { platform: "node" }],
  ["workerd", { conditions: ["workerd"], external: ["cloudflare:sockets"] }],
])("a user's bundle for %s", (_, options) => {
  const EVERY_CLIENT = ["Metadata", "SaslHandshake", "ApiVersions", "SaslAuthenticate"];

  test.each([
    [
      "KafkaConsumer",
      "Fetch ListOffsets OffsetCommit OffsetFetch FindCoordinator JoinGroup Heartbeat LeaveGroup SyncGroup OffsetForLeaderEpoch ConsumerGroupHeartbeat DescribeGroups ConsumerGroupDescribe",
    ],
    [
      "KafkaProducer",
      "Produce FindCoordinator InitProducerId AddPartitionsToTxn AddOffsetsToTxn EndTxn TxnOffsetCommit",
    ],
  ])("of %s has only the codecs that it sends", async (client, own) => {
    const code = await bundleOf(`export { ${client} } from "kafka-wire";`, options);
    expect(codecsIn(code).sort()).toEqual([...EVERY_CLIENT, ...own.split(" ")].sort());
  });

  test.each(["Heartbeat", "ShareFetch", "StreamsGroupDescribe"])(
    "of %s has that codec alone, and runs",
    async (name) => {
      const program = `import { ${name} as api } from "kafka-wire/protocol";
      console.log(api.request.encode({}, api.maxVersion).join());`;
      const code = await bundleOf(program, options);
      expect(codecsIn(code)).toEqual([name]);
      expect(code.length).toBeLessThan(40_000);
      const { request, maxVersion } = protocol.apis[name];
      const { stdout } = spawnSync(process.execPath, ["--input-type=module"], { input: code, encoding: "utf8" });
      expect(stdout).toBe(`${request.encode({}, maxVersion).join()}\n`);
    },
  );

  test("of everything has every codec, and none of the schema's words", async () => {
    const code = await bundleOf('export * from "kafka-wire"; export * from "kafka-wire/protocol";', options);
    expect(codecsIn(code)).toEqual(ALL);
    for (const words of [MEANINGS.acks, ERROR_MEANINGS.NOT_COORDINATOR]) expect(code).not.toContain(words);
  });
});

test("without a bundler, importing the clients loads no codec that none of them sends", async () => {
  const stdin = { contents: 'export * from "./dist/index.js";', resolveDir: root };
  const { metafile } = await build({ stdin, bundle: true, platform: "node", write: false, metafile: true });
  const imported = Object.keys(metafile.inputs).filter((path) => path !== "<stdin>");
  for (const paths of [imported, ["dist/index.cjs"]]) {
    const codecs = codecsIn(paths.map((path) => readFileSync(`${root}/${path}`, "utf8")).join("\n"));
    expect(codecs).toContain("Fetch");
    expect(codecs.filter((name) => /Telemetry|ShareGroupState|StreamsGroup(Heartbeat|Topology)/.test(name))).toEqual(
      [],
    );
  }
});

test("a message's fields are built when it is first used, and once", () => {
  const [request, response] = [vi.fn(() => ({})), vi.fn(() => ({}))];
  const api = defineApi({
    name: "Lazy",
    key: 0,
    versions: [0, 0],
    flexibleSince: 0,
    clientThrottlesSince: 0,
    request,
    response,
  });
  expect(request).not.toHaveBeenCalled();
  api.request.decode(api.request.encode({}, 0), 0);
  expect([request.mock.calls.length, response.mock.calls.length]).toEqual([1, 0]);
});
