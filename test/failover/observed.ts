import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { expect, onTestFinished, vi } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { numbered, PROTOCOLS, testConsumer } from "../support/consumers.ts";
import { PATIENTLY, type Stage, TIMEOUTS } from "./stage.ts";

export const NO_GROUP = { "group.id": null };

/** A consumer that reads one partition with `run`, and all that can be seen of it from outside. */
export class Observed {
  readonly consumer;
  readonly records = [];
  /** The rebalance listener's calls. */
  readonly changes: string[] = [];
  /** Why `run` rejected, if it has. */
  failure;
  /** As `kafka-wire:request` tells them, since the last `forgetRequests`. `outcome` is "answered" or an error code. */
  requests: { api: string; broker: number; port: number; outcome: string }[] = [];

  constructor(stage: Stage, topic: string, config: Record<string, unknown> = {}) {
    const clientId = uniqueName("observed");
    const onRequest = ({ clientId: from, api, node, error }) => {
      if (from === clientId)
        this.requests.push({ api, broker: node.id, port: node.port, outcome: error?.code ?? "answered" });
    };
    subscribe("kafka-wire:request", onRequest);
    onTestFinished(() => void unsubscribe("kafka-wire:request", onRequest));

    this.consumer = testConsumer(stage.cluster.bootstrapServers, { ...TIMEOUTS, "client.id": clientId, ...config });
    if (config["group.id"] === null) {
      this.consumer.assign([{ topic, partition: 0 }]);
    } else {
      this.consumer.subscribe([topic], {
        onPartitionsAssigned: (added) => added.length > 0 && this.changes.push("assigned"),
        onPartitionsRevoked: () => this.changes.push("revoked"),
        onPartitionsLost: () => this.changes.push("lost"),
      });
    }
    this.run();
  }

  run(): void {
    this.failure = undefined;
    this.consumer
      .run((record) => void this.records.push(record))
      .catch((error) => {
        this.failure = error;
      });
  }

  forgetRequests(): void {
    this.requests = [];
  }

  /** The brokers at which requests of this API have had this outcome, in the order of the first at each. */
  brokersOf(api: string, outcome = "answered"): number[] {
    const matching = this.requests.filter((request) => request.api === api && request.outcome === outcome);
    return [...new Set(matching.map(({ broker }) => broker))];
  }

  /** Waits for a condition, and gives up at once if `run` rejects. */
  async until(isMet: () => unknown): Promise<void> {
    await vi
      .waitUntil(() => this.failure ?? isMet(), PATIENTLY)
      .catch((cause) => {
        const seen = JSON.stringify({ warnings: this.consumer.warnings, requests: this.requests.slice(-20) }, null, 1);
        throw new Error(`Still waiting for ${isMet}, with ${seen}`, { cause });
      });
    if (this.failure) throw this.failure;
  }
}

/** One consumer for each group protocol, in groups of their own at one coordinator, so that one fault tests both. */
export async function underBothProtocols(stage: Stage, topic: string, coordinator: number, config = {}) {
  const members = [];
  for (const protocol of PROTOCOLS) {
    const groupId = await stage.groupAt(coordinator);
    const member = new Observed(stage, topic, { "group.protocol": protocol, "group.id": groupId, ...config });
    const heartbeat = protocol === "classic" ? "Heartbeat" : "ConsumerGroupHeartbeat";
    members.push(Object.assign(member, { groupId, heartbeat }));
  }
  return members;
}

/** Writes ten more records, and expects every reader to get the whole partition, once and in order. */
export async function expectFlow(stage: Stage, topic: string, readers: Observed[]): Promise<bigint> {
  const end = Number(await stage.admin.produce(topic, 0, numbered(10))) + 10;
  for (const reader of readers) {
    await reader.until(() => reader.records.at(-1)?.offset >= end - 1);
    expect(reader.records.slice(0, end).map(({ offset }) => String(offset))).toEqual(numbered(end));
  }
  return BigInt(end);
}

/** The same, and then that each can commit it. */
export async function expectFlowAndCommit(stage: Stage, topic: string, members: Observed[]): Promise<void> {
  const end = await expectFlow(stage, topic, members);
  for (const { consumer } of members) {
    await consumer.commitSync();
    expect(await consumer.committed([{ topic, partition: 0 }])).toMatchObject([{ offset: end }]);
  }
}
