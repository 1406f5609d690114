import { onTestFinished } from "vitest";
import { AdminClient } from "../../src/admin/admin-client.ts";
import { Consumer } from "../../src/consumer/consumer.ts";
import { Producer } from "../../src/producer/producer.ts";
import { apis } from "../../src/protocol/index.ts";
import { recordingLogger } from "../support/consumers.ts";
import { ScriptedLog, TOPIC } from "../support/scripted-log.ts";

/** A topic of one partition that can be written, and read by a group of one. It hangs up on a version it did not offer. */
export class ScriptedService extends ScriptedLog {
  /** The requests that it hung up on. */
  readonly refused: string[] = [];
  readonly logger = recordingLogger();
  #end = 0n;

  constructor(versions: ScriptedLog["versions"]) {
    super([]);
    this.versions = versions;
    Object.assign(this.handlers, {
      InitProducerId: () => ({ producerId: 1n, producerEpoch: 0 }),
      Produce: ({ body }) => this.#append(body.topicData[0]),
      JoinGroup: ({ body: { protocols } }) => ({
        generationId: 1,
        protocolType: "consumer",
        protocolName: protocols[0].name,
        leader: "me",
        memberId: "me",
        members: [{ memberId: "me", metadata: protocols[0].metadata }],
      }),
      SyncGroup: ({ body }) => ({ assignment: body.assignments[0].assignment }),
      Heartbeat: () => ({}),
      LeaveGroup: () => ({}),
    });
    for (const { name } of Object.values(apis)) {
      this.wrap(name, (request, answer) => {
        const [min, max] = name in versions ? (versions[name] ?? [0, -1]) : [0, Infinity];
        if (request.version >= min && request.version <= max) return answer();
        this.refused.push(`${name} ${request.version}`);
        return request.socket.hangUp();
      });
    }
  }

  /** Puts a quirk in front of an API's handler. */
  wrap(name: string, quirk: (request, answer: () => unknown) => unknown) {
    const handler = this.handlers[name];
    this.handlers[name] = (request) => quirk(request, () => handler?.(request));
  }

  clients(config = {}, producerConfig = {}) {
    const shared = { "bootstrap.servers": "broker.test:9092", logger: this.logger, ...config };
    const reading = { "group.id": "billing", "auto.offset.reset": "earliest", "value.deserializer": "string" };
    const consumer = new Consumer({ ...reading, ...shared }, this.platform);
    const producer = new Producer({ ...shared, ...producerConfig }, this.platform);
    const admin = new AdminClient(shared, this.platform);
    onTestFinished(() => this.clock.until(Promise.all([consumer.close(), producer.close(), admin.close()])));
    consumer.subscribe([TOPIC]);
    /** Sends each value in a batch of its own, reads as many, commits, and gives them. */
    const pass = async (...values: string[]) => {
      for (const value of values) await producer.send({ topic: TOPIC, value });
      const read = [];
      while (read.length < values.length) for (const { value } of await consumer.poll(1000)) read.push(value);
      await consumer.commitSync();
      return read;
    };
    return { producer, admin, pass: (...values: string[]) => this.clock.until(pass(...values)) };
  }

  #append({ name, topicId, partitionData: [{ records }] }) {
    const [batch, baseOffset] = [Buffer.from(records), this.#end];
    batch.writeBigInt64BE(baseOffset);
    this.#end += BigInt(batch.readInt32BE(57));
    this.logs[0].push(batch);
    return { responses: [{ name, topicId, partitionResponses: [{ index: 0, baseOffset }] }] };
  }
}
