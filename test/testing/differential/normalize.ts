import { errorName } from "../../../src/protocol/error-codes.ts";
import { decodeRecords } from "../../../src/protocol/index.ts";
import { ZERO_UUID } from "../../../src/protocol/types.ts";

/** Addresses, the wording of messages, and what depends on the time. */
const IGNORED = new Set([
  "errorMessage",
  "acknowledgeErrorMessage",
  "batchIndexErrorMessage",
  "host",
  "port",
  "clientHost",
  "clusterId",
  "throttleTimeMs",
]);
/** Each cluster makes up its own. They are numbered in the order in which they appear. */
const ID_KINDS = {
  topicId: "topic",
  producerId: "producer",
  v3AndBelowProducerId: "producer",
  memberId: "member",
  leader: "member",
  sessionId: "session",
};
const NO_IDS = new Set([ZERO_UUID, -1n, "", 0, null]);

/** The scenarios' records are older than this. A later timestamp is a broker's own. */
const RECENT = 1_700_000_000_000;

/** Gives messages a form in which those of two clusters can be compared. */
export class Normalizer {
  readonly #prefix: string;
  readonly #ids = new Map<string, string>();

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  request(body) {
    return this.#value(body, "", false);
  }

  response(body) {
    return this.#value(body, "", true);
  }

  #value(value, field: string, isResponse: boolean) {
    if (field in ID_KINDS && value !== undefined && !NO_IDS.has(value)) return this.#id(ID_KINDS[field], value);
    if (/errorCode$/i.test(field)) return errorName(value);
    if (/^(?:timestamp|logAppendTimeMs)$/.test(field) && value > RECENT) return "recent";
    if (typeof value === "bigint") return String(value);
    if (typeof value === "string") return value.replaceAll(this.#prefix, "");
    if (field === "records" && isResponse) return this.#batches(value ?? new Uint8Array());
    if (value instanceof Uint8Array)
      return field === "records"
        ? this.#batches(value)
        : Buffer.from(value).toString("latin1").replaceAll(this.#prefix, "");
    if (Array.isArray(value)) {
      const items = value.map((item) => this.#value(item, "", isResponse));
      // Kafka answers in the order of its hash tables.
      return isResponse ? items.sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1)) : items;
    }
    if (typeof value !== "object" || value === null) return value;
    const entries = Object.entries(value).filter(([name, each]) => !IGNORED.has(name) && each !== undefined);
    return Object.fromEntries(entries.map(([name, each]) => [name, this.#value(each, name, isResponse)]));
  }

  #id(kind: string, id: unknown) {
    const key = `${kind} ${id}`;
    if (!this.#ids.has(key)) this.#ids.set(key, `${kind} ${this.#ids.size}`);
    return this.#ids.get(key);
  }

  #batches(records: Uint8Array) {
    const batches = [];
    let rest = Buffer.from(records);
    while (rest.length >= 61 && rest.readInt32BE(8) >= 49 && 12 + rest.readInt32BE(8) <= rest.length) {
      const size = 12 + rest.readInt32BE(8);
      const header = {
        offset: rest.readBigInt64BE(0),
        leaderEpoch: rest.readInt32BE(12),
        attributes: rest.readInt16BE(21),
        lastOffsetDelta: rest.readInt32BE(23),
        timestamp: rest.readBigInt64BE(35),
        producerId: rest.readBigInt64BE(43),
        epoch: rest.readInt16BE(51),
        sequence: rest.readInt32BE(53),
      };
      // A control batch has one record, whose key says how the transaction ended.
      const content = header.attributes & 0x20 ? `marker ${rest[69]}` : this.#contentOf(rest.subarray(0, size));
      batches.push(`${Object.values(this.request(header)).join(" ")} ${content}`);
      rest = rest.subarray(size);
    }
    return rest.length > 0 ? [...batches, `${rest.length} more bytes`] : batches;
  }

  #contentOf(batch: Uint8Array) {
    try {
      const records = [...decodeRecords(batch)];
      return JSON.stringify(
        this.request(
          records.map(({ offset, timestamp, key, value, headers }) => ({ offset, timestamp, key, value, headers })),
        ),
      );
    } catch {
      return "unreadable";
    }
  }
}
