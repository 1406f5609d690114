import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { readCapture } from "../../src/debug/index.ts";
import { describeBatch, recordHoldersOf, splitBatches } from "../../src/debug/wire/batches.ts";
import { deepSpansOf } from "../../src/debug/wire/spans.ts";
import { apis, decodeRecords } from "../../src/protocol/index.ts";
import { FIXTURES, fixture, hexOf, readAll } from "./support.ts";

const batchesIn = (frames) =>
  frames.flatMap(recordHoldersOf).flatMap(({ records }) => [...splitBatches(records)].map(describeBatch));

test.each(FIXTURES)("%s is small, and every frame decodes and encodes back to its bytes", async (name) => {
  expect(statSync(fixture(name)).size).toBeLessThan(120_000);
  const { frames, notices } = await readAll(fixture(name));
  expect([frames.length > 3, notices]).toEqual([true, []]);
  for (const frame of frames) {
    const { api, direction, version, body, bytes, bodyAt, error } = frame;
    expect(error).toBeUndefined();
    expect(hexOf(apis[api][direction].encode(body, version)), `${api} ${direction}`).toBe(
      hexOf(bytes.subarray(bodyAt)),
    );
    const spans = [...deepSpansOf(frame)];
    expect([...spans.map(({ start }) => start), bytes.length]).toEqual([0, ...spans.map(({ end }) => end)]);
  }
  expect(batchesIn(frames).filter(({ error }) => error)).toEqual([]);
});

test.each(["java", "librdkafka", "kafka-wire"])("%s writes and reads every codec with every Kafka", async (client) => {
  for (const version of ["2.1", "2.8", "3.9", "4.4"]) {
    const { frames } = await readAll(fixture(`${client}-${version}-eager`));
    for (const api of ["Produce", "Fetch"]) {
      const words = frames
        .filter((frame) => frame.api === api)
        .flatMap(recordHoldersOf)
        .flatMap(({ records }) =>
          [...decodeRecords(records)].map(({ value }) => Buffer.from(value).toString().split(" ")[0]),
        );
      expect(words).toEqual(expect.arrayContaining(["none", "gzip", "snappy", "lz4", "zstd"]));
      const codecs = new Set(
        batchesIn(frames.filter((frame) => frame.api === api)).map(({ compression }) => compression),
      );
      expect([...codecs].sort(), `${version} ${api}`).toEqual(["gzip", "lz4", "none", "snappy", "zstd"]);
    }
  }
});

test("a transaction's markers are named", async () => {
  const { frames } = await readAll(fixture("java-4.4-transaction"));
  expect(batchesIn(frames).flatMap(({ marker }) => marker ?? [])).toEqual(["abort", "commit"]);
});

test("tcpdump, on either side of the proxy, saw the frames that the proxy wrote", async () => {
  const framesIn = async (name: string, apiPattern = /./) => {
    const frames = [];
    for await (const { api, bytes } of readCapture(fixture(name))) if (apiPattern.test(api)) frames.push(hexOf(bytes));
    return frames.sort();
  };
  // The last Fetch is answered or not as the connections close, and the client is told other addresses.
  const [untimed, unchanged] = [/^(?!Fetch)/, /^(?!Fetch|Metadata|FindCoordinator)/];
  expect(await framesIn("tcpdump-ethernet-ipv4.pcap", untimed)).toEqual(
    await framesIn("librdkafka-4.4-tcpdump", untimed),
  );
  expect(await framesIn("tcpdump-cooked-ipv6.pcap", unchanged)).toEqual(
    await framesIn("librdkafka-4.4-tcpdump", unchanged),
  );
});

test("a capture in format 1 opens whole", async () => {
  const { frames, exchanges } = await readAll(fixture("format-1"));
  expect([frames.length, exchanges.length]).toEqual([53, 27]);
  expect(frames[0]).toMatchObject({ api: "ApiVersions", clientId: "till", broker: "127.0.0.1:29357", connection: 1 });
});
