import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { readBatch, recordHoldersOf, splitBatches } from "../../src/debug/wire/batches.ts";
import { deepSpansOf } from "../../src/debug/wire/spans.ts";
import { FIXTURES, fixture, hexOf, readAll, scratch } from "./support.ts";
import { requireProgram } from "./tools.ts";

const tshark = requireProgram(["tshark"], "apt install tshark, or brew install wireshark");
const run = (...args: string[]) => execFileSync(tshark, args, { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });

/** Wireshark's fields, and the names that they have in Kafka's schemas. */
const FIELDS = {
  correlation_id: ["correlationId"],
  client_id: ["clientId"],
  error: ["errorCode", "partitionErrorCode"],
  topic_name: ["topic", "name", "topics"],
  partition_id: ["partition", "partitionIndex", "index", "partitionIndexes", "partitions"],
  offset: ["baseOffset", "fetchOffset", "highWatermark", "committedOffset", "offset", "endOffset"],
  consumer_group: ["groupId"],
  member_id: ["memberId"],
  generation_id: ["generationId", "generationIdOrMemberEpoch"],
  session_timeout: ["sessionTimeoutMs"],
  host: ["host"],
  port: ["port"],
  throttle_time: ["throttleTimeMs"],
  max_wait_time: ["maxWaitMs"],
  last_stable_offset: ["lastStableOffset"],
  log_start_offset: ["logStartOffset"],
  producer_id: ["producerId", "v3AndBelowProducerId"],
  batch_last_offset_delta: ["lastOffsetDelta"],
  batch_size: ["recordsCount"],
  transactional_id: ["transactionalId", "v3AndBelowTransactionalId"],
};

/** Each Kafka frame as tshark reads it: its fields, with their places in the frame. */
function dissect(path: string) {
  const protos = run("-r", path, "-Y", "kafka", "-T", "pdml").match(/<proto name="kafka".*?\n {2}<\/proto>/gs);
  return protos.map((xml) => {
    const start = Number(/ pos="(\d+)"/.exec(xml)[1]);
    const fields = [
      ...xml.matchAll(/<field name="kafka\.([\w.]+)" showname="[^"]*" size="(\d+)" pos="(\d+)" show="([^"]*)"/g),
    ];
    return {
      isKnown: !/Unsupported|Unknown (?:API|\()|Undecoded|Malformed/.test(xml),
      fields: fields.map(([, name, size, at, show]) => ({
        name,
        end: Number(at) - start + Number(size),
        size: Number(size),
        show,
      })),
    };
  });
}

const OURS = FIXTURES.filter((name) => name.endsWith(".pcapng"));

test("tshark finds the frames of our files unasked, and reads the same values at the same places", async () => {
  const compared = new Map();
  const mismatches = [];
  for (const name of OURS) {
    const [{ frames }, theirs] = [await readAll(fixture(name)), dissect(fixture(name))];
    expect(theirs.length, name).toBe(frames.length);
    for (const [at, frame] of frames.entries()) {
      if (!theirs[at].isKnown) continue;
      const records = recordHoldersOf(frame)
        .flatMap((holder) => [...splitBatches(holder.records)])
        .flatMap((each) => readBatch(each, Infinity).records);
      const values = theirs[at].fields
        .filter((field) => field.name === "message_value")
        .map(({ show }) => show.replaceAll(":", ""));
      expect(values, name).toEqual(records.map(({ value }) => hexOf(value)));
      const spans = new Map([...deepSpansOf(frame)].map((span) => [span.end, span]));
      for (const { name: field, end, size, show } of theirs[at].fields.filter(
        (each) => FIELDS[each.name] && each.size > 0,
      )) {
        // A record's own offset, which tshark works out from a delta.
        if (field === "offset" && size < 8) continue;
        const span = spans.get(end);
        const value = span?.value === null ? "[ Null ]" : String(span?.value);
        const isSame =
          FIELDS[field].includes(span?.path.findLast((step) => typeof step === "string")) && value === show;
        if (!isSame)
          mismatches.push(`${frame.api} v${frame.version} ${field} ${show} (${size}): ${span?.path} ${value}`);
        compared.set(field, (compared.get(field) ?? 0) + 1);
        compared.set(frame.api, 1);
      }
    }
  }
  expect([...new Set(mismatches)]).toEqual([]);
  expect([...compared.keys()]).toEqual(
    expect.arrayContaining([...Object.keys(FIELDS), "Produce", "Fetch", "JoinGroup", "OffsetCommit"]),
  );
  console.log(`${Object.keys(FIELDS).reduce((sum, field) => sum + compared.get(field), 0)} values agree.`);
});

test("tshark has nothing to say against our TCP", () => {
  for (const name of ["mixed-4.4-eviction", "java-4.4-failover"]) {
    expect(run("-r", fixture(name), "-Y", "tcp.analysis.flags")).toBe("");
  }
});

test.each(["pcapng", "nsecpcap"])("what Wireshark saves as %s gives the same frames", async (format) => {
  const [original, saved] = [fixture("tcpdump-cooked-ipv6.pcap"), scratch()];
  run("-r", original, "-F", format, "-w", saved);
  const timeless = async (path) =>
    (await readAll(path)).frames.map((frame) => ({ ...frame, time: Math.round(frame.time / 1000) }));
  expect(await timeless(saved)).toEqual(await timeless(original));
});
