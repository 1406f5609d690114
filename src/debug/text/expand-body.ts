import { isBytes } from "../../common/bytes.ts";
import { type BatchDescription, describeBatch, splitBatches } from "../wire/batches.ts";
import { embeddedCodec } from "../wire/embedded.ts";
import { mapFields } from "../wire/fields.ts";
import type { Message } from "../wire/message.ts";

/** A record set, decoded a batch at a time: all the records of a large response would not fit in memory. */
export class Batches {
  readonly #records: Uint8Array;

  constructor(records: Uint8Array) {
    this.#records = records;
  }

  *[Symbol.iterator](): Generator<BatchDescription> {
    for (const batch of splitBatches(this.#records)) yield describeBatch(batch);
  }
}

/** A copy of a body with its record sets, subscriptions and assignments decoded. */
export function expandBody(message: Message, body: object): object {
  return mapFields(body, (value, field) => {
    if (!isBytes(value)) return value;
    if (field === "records") return value.length > 0 ? new Batches(value) : [];
    return embeddedCodec(message, field, value)?.decode(value) ?? value;
  });
}
