import { invalidArgument } from "../../cluster/arguments.ts";
import { type RawSender, rawSenderOf, type Written } from "../../cluster/raw-sender.ts";
import { decodeUtf8 } from "../../common/bytes.ts";
import type { Context } from "../../common/context.ts";
import { hasCode, KafkaError, messageOf } from "../../common/errors.ts";
import { nameOf } from "../../common/topic-partition.ts";
import type { ConsumerRecord } from "../../protocol/records/record.ts";
import type { ConsumerSettings } from "../config.ts";
import { copyWithOwnBytes } from "../fetch/record-copies.ts";
import type { Subscription } from "../subscription.ts";
import { headerChoices, ORIGINAL_TOPIC } from "./dead-letter-headers.ts";
import { checkDeadLetterTopic, type DeadLetterOptions } from "./run-options.ts";

/** An operator may send a record back a few times. One that has failed this often in one topic is going in a circle. */
const MAX_VISITS = 10;

/** Resolves when the broker has acknowledged the dead letter. */
export type WriteDeadLetter = (original: ConsumerRecord, error: unknown) => Promise<Written>;

/** Writes the dead letters of one run. */
export class DeadLetterWriter {
  readonly #context: Context<ConsumerSettings>;
  readonly #subscription: Subscription;
  readonly #sender: RawSender;
  readonly #topic: DeadLetterOptions["topic"];
  /** By topic. A count can only grow. */
  readonly #partitionCounts = new Map<string, { readonly count: number; readonly until: number }>();
  readonly #lookups = new Map<string, Promise<void>>();

  constructor(context: Context<ConsumerSettings>, subscription: Subscription, { producer, topic }: DeadLetterOptions) {
    this.#context = context;
    this.#subscription = subscription;
    this.#sender = rawSenderOf(producer) as RawSender;
    this.#topic = topic;
    if (typeof topic === "string" && (subscription.names(topic) || subscription.pattern?.test(topic)))
      throw loopError(topic);
  }

  readonly write: WriteDeadLetter = async (original, error) => {
    let destination = "";
    try {
      const topic = this.#topicFor(original);
      destination = ` to topic "${topic}"`;
      return await this.#send(topic, original, error);
    } catch (cause) {
      const { topic, partition, offset } = original;
      const message =
        `Cannot write offset ${offset} of ${nameOf(original)} as a dead letter${destination}, so it stays uncommitted. ` +
        (hasCode(cause, "CLOSED") ? "Close deadLetter.producer only after the run has ended." : messageOf(cause));
      throw new KafkaError("DEAD_LETTER_FAILED", message, { topic, partition, offset, record: original, cause });
    }
  };

  #topicFor(original: ConsumerRecord): string {
    const given = this.#topic ?? `${original.topic}-dlt`;
    const topic = typeof given === "function" ? given(copyWithOwnBytes(original)) : given;
    checkDeadLetterTopic(topic, typeof given === "function" ? "What deadLetter.topic returns" : `"${topic}"`);
    // A chain of named topics is a way to retry later. A pattern would match "-dlt-dlt" too, and so on without end.
    const visits = original.headers.filter(
      ({ key, value }) => key === ORIGINAL_TOPIC && value !== null && decodeUtf8(value) === topic,
    );
    const isCircle = topic === original.topic || (this.#subscription.names(topic) && visits.length >= MAX_VISITS);
    if (isCircle || this.#subscription.pattern?.test(topic)) throw loopError(topic);
    return topic;
  }

  async #send(topic: string, original: ConsumerRecord, error: unknown): Promise<Written> {
    const { key, value } = original;
    const partition = await this.#partitionFor(topic, original.partition);
    const choices = headerChoices(original, this.#context.settings["group.id"], error);
    for (let at = 0; ; at++) {
      const letter = { topic, partition, key, value, headers: choices[at] ?? [] };
      const isLast = at === choices.length - 1;
      if (!isLast && !this.#sender.fits(letter)) continue;
      try {
        const written = await this.#sender.send(letter);
        if (at > 0) this.#warnOfSize(original, written, isLast);
        return written;
      } catch (refusal) {
        // The topic's own limit shows only now. In a transaction, one failed send is the end of it.
        if (isLast || this.#sender.isTransactional || !hasCode(refusal, "MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE"))
          throw refusal;
      }
    }
  }

  /** As in Spring Kafka: the same number if the topic has it, and otherwise the partitioner's choice. */
  async #partitionFor(topic: string, partition: number): Promise<number | null> {
    const known = this.#partitionCounts.get(topic);
    if (!known || (partition >= known.count && known.until < this.#context.clock.now())) {
      const lookup = this.#lookups.get(topic) ?? this.#lookUp(topic).finally(() => this.#lookups.delete(topic));
      this.#lookups.set(topic, lookup);
      await lookup;
    }
    return partition < (this.#partitionCounts.get(topic)?.count ?? 0) ? partition : null;
  }

  /** A topic that does not exist yet is not an error here. The send waits for it. */
  async #lookUp(topic: string): Promise<void> {
    const { clock, settings } = this.#context;
    const count = await this.#sender.partitionCount(topic);
    if (count > 0) this.#partitionCounts.set(topic, { count, until: clock.now() + settings["metadata.max.age.ms"] });
  }

  #warnOfSize(original: ConsumerRecord, written: Written, hasNone: boolean): void {
    this.#context.log.warnOngoing(
      `dead-letter size ${written.topic}`,
      `The dead letter for offset ${original.offset} of ${nameOf(original)}, at offset ${written.offset} of ` +
        `${nameOf(written)}, had ${hasNone ? "no room for the" : "room for only some"} kafka_dlt- headers. ` +
        "Raise the producer's max.request.size, or the topic's max.message.bytes.",
    );
  }
}

function loopError(topic: string): KafkaError {
  return invalidArgument(
    `This consumer reads the dead-letter topic "${topic}", so a record that fails would come back without end. ` +
      "Change deadLetter.topic, or leave that topic out of the subscription.",
  );
}
