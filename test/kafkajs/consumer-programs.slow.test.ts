import { createRequire } from "node:module";
import { afterAll, beforeAll, expect, test } from "vitest";
import * as ours from "../../src/kafkajs/index.ts";
import { startCluster } from "../../tools/kafka/index.ts";
import { installPeers } from "../peers/members.ts";
import { Admin } from "../support/admin.ts";
import { PROGRAMS } from "./consumer-programs.ts";
import { createStage, type Library, until } from "./stage.ts";

let cluster: Awaited<ReturnType<typeof startCluster>>;
let brokers: string[];
let original: Library;

beforeAll(async () => {
  installPeers();
  original = createRequire(new URL("../peers/", import.meta.url))("kafkajs");
  cluster = await startCluster();
  brokers = cluster.bootstrapServers.split(",");
  // kafkajs does not wait for __consumer_offsets to be created.
  const admin = new Admin(cluster.bootstrapServers);
  await admin.coordinatorOf("first").finally(() => admin.close());
});

afterAll(() => cluster?.stop());

test.each(Object.entries(PROGRAMS))("on kafkajs and on ours: %s", async (_, { partitions, run, prints }) => {
  const outputOf = async (library: Library) => {
    const stage = await createStage(library, brokers, partitions);
    await run(stage);
    return [...stage.lines];
  };
  expect({ kafkajs: await outputOf(original), ours: await outputOf(ours) }).toEqual({ kafkajs: prints, ours: prints });
});

test("a running kafkajs group is taken over member by member, with nothing lost or repeated", async () => {
  const PARTITIONS = 6;
  const stage = await createStage(ours, brokers, PARTITIONS);
  const [written, read]: string[][] = [[], []];
  let isWriting = true;
  const writing = (async () => {
    while (isWriting) {
      const values = Array.from({ length: 2 * PARTITIONS }, (_, at) => `${written.length + at}`);
      await stage.send(values.map((value, at) => ({ value, partition: at % PARTITIONS })));
      written.push(...values);
      await until(() => !isWriting || written.length - read.length < 200);
    }
  })();

  /** The same program, whichever library it is given. */
  async function start(library: Library) {
    const kafka = new library.Kafka({ brokers, logLevel: library.logLevel.NOTHING, connectionTimeout: 20_000 });
    const consumer = await stage.consumer({ heartbeatInterval: 200 }, true, kafka);
    const member = { consumer, held: 0, count: 0 };
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      Object.assign(member, { held: payload.memberAssignment[stage.topic]?.length, count: 0 });
    });
    await consumer.run({
      async eachMessage({ message }) {
        read.push(`${message.value}`);
        member.count++;
      },
    });
    return member;
  }

  const members = [];
  const allWork = () =>
    until(() => members.every(({ held, count }) => held === PARTITIONS / members.length && count >= 20));
  try {
    while (members.length < 3) members.push(await start(original));
    await allWork();
    // The first member leads the group. It goes second, so that ours follow a kafkajs leader for a while.
    for (const leaving of [members[1], members[0], members[2]]) {
      members.splice(members.indexOf(leaving), 1);
      await leaving.consumer.disconnect();
      await allWork();
      members.push(await start(ours));
      await allWork();
    }
  } finally {
    isWriting = false;
    await writing;
  }
  await until(() => new Set(read).size === written.length);
  expect(read.toSorted()).toEqual(written.toSorted());
});
