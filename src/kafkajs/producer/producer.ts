import { isRetriable } from "../../common/errors.ts";
import type { DetailedMetadata } from "../../producer/batching/producer-batch.ts";
import { SEND_WITH_OVERRIDES } from "../../producer/overrides.ts";
import { Client, type Shared } from "../client.ts";
import { KafkaJSError, KafkaJSNonRetriableError, KafkaJSNumberOfRetriesExceeded } from "../errors.ts";
import { clientEvents } from "../events.ts";
import { firstFailure, rethrowTranslated, translateError, translateFailure } from "../translate-error.ts";
import { type Acks, Lanes, type Writer } from "./lanes.ts";
import { metadataByPartition, outgoingOf } from "./messages.ts";
import { Overrides } from "./overrides.ts";
import { transactionOf } from "./transaction.ts";
import type { Producer, ProducerBatch, ProducerConfig, RecordMetadata, Sender, Transaction } from "./types.ts";

const EVENTS = clientEvents("producer");

type State =
  | { readonly name: "disconnected" }
  | {
      readonly name: "connecting" | "connected" | "disconnecting";
      readonly lanes: Lanes;
      readonly done: Promise<void>;
    };

/** @internal A plain object whose methods need no `this`: tracers replace them, and call them unbound. */
export function createProducer(shared: Shared, config: ProducerConfig = {}): Producer {
  const producer = new ProducerAdapter(shared, { ...config });
  const { logger, emitter } = producer.client;
  return {
    ...producer.sender(),
    connect: () => producer.connect(),
    disconnect: () => producer.disconnect(),
    transaction: () => producer.transaction(),
    isIdempotent: () => config.idempotent ?? false,
    logger: () => logger,
    on: emitter.on as Producer["on"],
    events: EVENTS,
  };
}

class ProducerAdapter {
  readonly client: Client;
  readonly #shared: Shared;
  readonly #config: ProducerConfig;
  readonly #overrides: Overrides;
  #state: State = { name: "disconnected" };
  /** The latest transaction since `connect`, and the producer whose transactions are initialized. */
  #transactions: { latest?: Pick<Transaction, "isActive">; initialized?: Writer } = {};

  constructor(shared: Shared, config: ProducerConfig) {
    this.client = new Client(shared, "producer", EVENTS, config);
    this.#shared = shared;
    this.#config = config;
    this.#overrides = new Overrides(config.createPartitioner ?? undefined);
    if (config.idempotent && this.client.retry.retries < 1) {
      throw new KafkaJSNonRetriableError("Idempotent producer must allow retries to protect against transient errors");
    }
  }

  async connect(): Promise<void> {
    while (this.#state.name === "disconnecting") await this.#state.done;
    if (this.#state.name === "disconnected") {
      const lanes = new Lanes(this.client, this.#config);
      const enter = (next: State) => {
        if (this.#state === connecting) this.#state = next;
      };
      const done: Promise<void> = lanes.connect().then(
        () => enter({ name: "connected", lanes, done }),
        (error) => {
          enter({ name: "disconnected" });
          throw error;
        },
      );
      const connecting: State = { name: "connecting", lanes, done };
      this.#state = connecting;
    }
    await this.#state.done;
    this.client.emitter.emit(EVENTS.CONNECT);
  }

  async disconnect(): Promise<void> {
    if (this.#state.name === "connecting" || this.#state.name === "connected") {
      const { lanes } = this.#state;
      const done = lanes.close().then(() => {
        this.#state = { name: "disconnected" };
        this.#transactions = {};
      });
      this.#state = { name: "disconnecting", lanes, done };
    }
    if (this.#state.name === "disconnecting") await this.#state.done;
    this.client.emitter.emit(EVENTS.DISCONNECT);
  }

  /** With `transactional`, its sends are part of that producer's open transaction. */
  sender(transactional?: Writer): Sender {
    return {
      sendBatch: (batch) => this.#send(batch, transactional),
      send: (record) => this.#send({ ...record, topicMessages: [record ?? {}] }, transactional),
    };
  }

  async transaction(): Promise<Transaction> {
    if (!this.#config.transactionalId) {
      throw new KafkaJSNonRetriableError("Must provide transactional id for transactional producer");
    }
    const transactions = this.#transactions;
    if (transactions.latest?.isActive()) {
      throw new KafkaJSNonRetriableError(
        "There is already an ongoing transaction for this producer. Please end the transaction before beginning another.",
      );
    }
    const begin = async (writer: Writer) => {
      if (transactions.initialized !== writer) await writer.initTransactions();
      transactions.initialized = writer;
      writer.beginTransaction();
      return transactionOf(writer, this.sender(writer), this.#shared.offsetListeners);
    };
    const lanes = this.#requireLanes();
    transactions.latest = { isActive: () => true };
    try {
      const transaction = await lanes.with("transactional", begin);
      transactions.latest = transaction;
      return transaction;
    } catch (error) {
      transactions.latest = undefined;
      return rethrowTranslated(error);
    }
  }

  /** It is not async: a suspended function would keep the messages alive, and each garbage collection would copy them. */
  #send(batch: ProducerBatch, transactional: Writer | undefined): Promise<RecordMetadata[]> {
    try {
      const outgoing = outgoingOf(batch.topicMessages ?? [], this.#overrides.hasCustomPartitioner);
      const acks = this.#checkAcks(batch.acks, transactional !== undefined);
      const lanes = this.#requireLanes();
      const overridesOf = this.#overrides.forSend(batch);
      const send = (writer: Writer) =>
        writer[SEND_WITH_OVERRIDES](outgoing.splice(0), ({ record }) => record, overridesOf);
      return this.#outcomeOf(
        transactional ? send(transactional) : lanes.send(acks, batch.topicMessages ?? [], send),
        acks,
      );
    } catch (error) {
      return Promise.reject(translateError(error));
    }
  }

  async #outcomeOf(sent: Promise<DetailedMetadata[]>, acks: Acks): Promise<RecordMetadata[]> {
    try {
      const results = await sent;
      return acks === 0 ? [] : metadataByPartition(results);
    } catch (error) {
      throw this.#sendError(error);
    }
  }

  #checkAcks(given: unknown, isInTransaction: boolean): Acks {
    const acks = Number(given ?? -1);
    if (acks !== -1 && (isInTransaction || this.#config.idempotent)) {
      throw new KafkaJSNonRetriableError(
        "Not requiring ack for all messages invalidates the idempotent producer's EoS guarantees",
      );
    }
    if (acks === -1 || acks === 0 || acks === 1) return acks;
    throw new KafkaJSNonRetriableError(`Invalid acks ${given}: it must be -1, 0 or 1`);
  }

  /** The first failure of a send's messages. One that is retriable has used up its retries. */
  #sendError(error: unknown): unknown {
    const failure = firstFailure(error);
    const retries = this.client.retry.exhausted;
    if (!isRetriable(failure) || failure.code === "TIMEOUT") return translateError(failure, retries);
    return new KafkaJSNumberOfRetriesExceeded(translateFailure(failure), retries);
  }

  #requireLanes(): Lanes {
    const state = this.#state;
    if (state.name === "disconnected") throw new KafkaJSError("The producer is disconnected");
    if (state.name !== "disconnecting") return state.lanes;
    throw new KafkaJSNonRetriableError(
      "The producer is disconnecting; therefore, it can't safely accept messages anymore",
    );
  }
}
