// Programs that must print the same on kafkajs and on our library.
import type { Consumer } from "../../src/kafkajs/index.ts";
import { deferred } from "../support/deferred.ts";
import { type Stage, until } from "./stage.ts";

export interface Program {
  partitions?: number;
  run(stage: Stage): Promise<void>;
  prints: string[];
}

const QUICK_RETRY = { retries: 2, initialRetryTime: 5, maxRetryTime: 20 };

function printLifecycle(consumer: Consumer, print: Stage["print"]): void {
  for (const name of ["CONNECT", "GROUP_JOIN", "STOP", "DISCONNECT"] as const) {
    consumer.on(consumer.events[name], () => print(name));
  }
  consumer.on(consumer.events.CRASH, ({ payload: { error, restart } }) => {
    const { name, message, cause, retryCount } = error as Error & { cause: Error; retryCount?: number };
    print("CRASH", name, message, cause.name, retryCount ?? "-", restart);
  });
}

/** Runs with a handler that throws `error` at the message "b", `times` times. */
async function failing(stage: Stage, error: Error, times: number, retry = {}): Promise<void> {
  const { print, write } = stage;
  await write("abc");
  const consumer = await stage.consumer({ retry: { ...QUICK_RETRY, ...retry } });
  printLifecycle(consumer, print);
  let failures = 0;
  await consumer.run({
    async eachMessage({ message }) {
      print(`${message.value}`);
      if (`${message.value}` === "b" && failures++ < times) throw error;
    },
  });
}

const START = ["CONNECT", "GROUP_JOIN"];
const END = ["STOP", "DISCONNECT"];

export const PROGRAMS: Record<string, Program> = {
  "messages have Buffers, strings for numbers, and arrays for repeated headers": {
    async run({ consumer, send, print, lines }) {
      const headers = { one: "1", many: ["2", "3", "4"] };
      await send([
        { key: "k", value: "v", timestamp: "1700000000000", headers },
        { value: null, timestamp: "1700000000001" },
      ]);
      const text = (bytes) => (Array.isArray(bytes) ? bytes.map(text) : Buffer.isBuffer(bytes) ? `<${bytes}>` : bytes);
      await (await consumer()).run({
        async eachMessage({ topic, partition, message: { key, value, offset, timestamp, attributes, headers } }) {
          const named = Object.entries(headers).map(([name, bytes]) => [name, text(bytes)]);
          print([topic, partition, offset, timestamp, attributes, text(key), text(value), ...named]);
        },
      });
      await until(() => lines.length === 2);
    },
    prints: [
      '["T",0,"0","1700000000000",0,"<k>","<v>",["one","<1>"],["many",["<2>","<3>","<4>"]]]',
      '["T",0,"1","1700000000001",0,null,null]',
    ],
  },

  "a handler that keeps failing crashes the consumer, which restarts at that message": {
    async run(stage) {
      await failing(stage, new Error("boom"), 4);
      await stage.printed("c");
    },
    prints: [
      ...[...START, "a", "b", "b", "b", ...END],
      "CRASH KafkaJSNumberOfRetriesExceeded boom Error 2 true",
      ...[...START, "b", "b", "c"],
    ],
  },

  "restartOnFailure keeps it down, with the earlier messages committed": {
    async run(stage) {
      const restartOnFailure = async (error: Error) => void stage.print("asked", error.name) ?? false;
      await failing(stage, new Error("boom"), Infinity, { restartOnFailure });
      await until(() => stage.lines.at(-1)?.startsWith("CRASH"));
      stage.print(await stage.committed());
    },
    prints: [
      ...[...START, "a", "b", "b", "b", ...END],
      "asked KafkaJSNumberOfRetriesExceeded",
      "CRASH KafkaJSNumberOfRetriesExceeded boom Error 2 false",
      "1",
    ],
  },

  "a restartOnFailure that rejects restarts it": {
    async run(stage) {
      await failing(stage, new Error("boom"), 1, { retries: 0, restartOnFailure: () => Promise.reject(new Error()) });
      await stage.printed("c");
    },
    prints: [...START, "a", "b", ...END, "CRASH KafkaJSNumberOfRetriesExceeded boom Error 0 true", ...START, "b", "c"],
  },

  "a TypeError stops it for good": {
    async run(stage) {
      await failing(stage, new TypeError("boom"), 1);
      await until(() => stage.lines.at(-1)?.startsWith("CRASH"));
    },
    prints: [...START, "a", "b", ...END, "CRASH KafkaJSNonRetriableError boom TypeError - false"],
  },

  "seeks before the join, in a handler and while idle": {
    async run({ consumer: create, write, print, printed, topic, committed }) {
      await write("abcde");
      const consumer = await create();
      const seek = (offset: string) => consumer.seek({ topic, partition: 0, offset });
      const jumps = new Map([["c", "0"]]);
      void consumer.run({
        async eachMessage({ message: { value } }) {
          print(`${value}`);
          if (jumps.has(`${value}`)) seek(jumps.get(`${value}`));
          jumps.delete(`${value}`);
        },
      });
      seek("2");
      await printed("e");
      await until(async () => (await committed()) === "5");
      seek("3");
      await printed("e", 2);
    },
    prints: [..."cabcdede"],
  },

  "a seek in a paused partition is committed": {
    async run({ consumer: create, write, print, topic, committed }) {
      await write("abcde");
      const consumer = await create();
      const joined = consumer.run({ eachMessage: async () => print("delivered") });
      consumer.pause([{ topic }]);
      consumer.seek({ topic, partition: 0, offset: "2" });
      await joined;
      await until(async () => (await committed()) === "2");
      consumer.seek({ topic, partition: 0, offset: "4" });
      await until(async () => (await committed()) === "4");
      print(consumer.paused());
    },
    prints: ['[{"topic":"T","partitions":[0]}]'],
  },

  "a pause in a handler holds back the rest of its partition only": {
    partitions: 2,
    async run({ consumer: create, write, print, printed }) {
      await write("abc");
      const consumer = await create();
      let resume: () => void;
      await consumer.run({
        async eachMessage({ message, pause }) {
          print(`${message.value}`);
          if (message.offset === "0") resume ??= pause();
        },
      });
      await printed("a");
      await write("x", 1);
      await printed("x");
      print(consumer.paused());
      resume();
      print(consumer.paused());
      await printed("c");
    },
    prints: ["a", "x", '[{"topic":"T","partitions":[0]}]', "[]", "b", "c"],
  },

  "without autoCommit, only the program's commits count": {
    async run({ consumer: create, write, print, printed, topic, committed }) {
      await write("abc");
      const consumer = await create();
      const run = () =>
        consumer.run({
          autoCommit: false,
          async eachMessage({ message: { value } }) {
            if (`${value}` === "a") await consumer.commitOffsets([{ topic, partition: 0, offset: "1", metadata: "m" }]);
            print(`${value}`);
          },
        });
      await run();
      await printed("c");
      await consumer.stop();
      print(await committed());
      await run();
      await printed("c", 2);
    },
    prints: ["a", "b", "c", "1:m", "b", "c"],
  },

  "autoCommitThreshold commits within a batch": {
    async run({ consumer: create, write, print, lines }) {
      await write("abcde");
      const consumer = await create();
      consumer.on(consumer.events.COMMIT_OFFSETS, ({ payload }) => print(payload.topics[0].partitions));
      await consumer.run({ autoCommitThreshold: 2, eachMessage: async ({ message }) => print(`${message.value}`) });
      await until(() => lines.length === 8);
    },
    prints: ["ab", "cd", "e"].flatMap((letters, at) => [
      ...letters,
      `[{"partition":"0","offset":"${Math.min(2 * at + 2, 5)}"}]`,
    ]),
  },

  "what a batch leaves unresolved comes again": {
    async run({ consumer: create, write, print, committed }) {
      await write("abcde");
      const counts = [2, 0, 3];
      await (await create()).run({
        eachBatchAutoResolve: false,
        async eachBatch({ batch, resolveOffset, uncommittedOffsets, commitOffsetsIfNecessary }) {
          const values = batch.messages.map(({ value }) => value).join("");
          print(values, batch.firstOffset(), batch.lastOffset(), batch.highWatermark, batch.offsetLagLow());
          const done = batch.messages.slice(0, counts.shift());
          for (const { offset } of done) resolveOffset(offset);
          if (done.length > 0) print(uncommittedOffsets().topics[0].partitions);
          await commitOffsetsIfNecessary(uncommittedOffsets());
        },
      });
      await until(async () => (await committed()) === "5");
    },
    prints: [
      "abcde 0 4 5 4",
      '[{"partition":"0","offset":"2"}]',
      "cde 2 4 5 2",
      "cde 2 4 5 2",
      '[{"partition":"0","offset":"5"}]',
    ],
  },

  "a batch that throws is committed as far as it was resolved": {
    async run({ consumer, write, print, lines, committed }) {
      await write("abc");
      await (await consumer({ retry: QUICK_RETRY })).run({
        async eachBatch({ batch, resolveOffset }) {
          print(batch.messages.map(({ value }) => value).join(""), await committed());
          resolveOffset(batch.messages[0].offset);
          if (lines.length === 1) throw new Error("boom");
        },
      });
      await until(async () => (await committed()) === "3");
    },
    prints: ["abc -1", "bc 1"],
  },

  "stop waits for the handler, and commits its message": {
    async run({ consumer: create, write, print, printed, committed }) {
      await write("abc");
      const consumer = await create();
      const release = deferred();
      await consumer.run({
        async eachMessage({ message }) {
          print(`${message.value}`);
          await release.promise;
          print("done");
        },
      });
      await printed("a");
      const stopped = consumer.stop().then(() => print("stopped"));
      release.resolve();
      await stopped;
      print(await committed(), (await consumer.describeGroup()).state);
    },
    prints: ["a", "done", "stopped", "1 Empty"],
  },

  "a member comes and goes, and a pause outlasts the rebalances": {
    partitions: 2,
    async run({ consumer: create, print, printed, topic, library }) {
      const [first, second] = [await create(), await create()];
      first.on(first.events.REBALANCING, () => print("REBALANCING"));
      first.on(first.events.GROUP_JOIN, ({ payload: { memberAssignment, groupProtocol, isLeader } }) =>
        print(groupProtocol, isLeader, memberAssignment[topic].length, first.paused()[0]?.partitions.length),
      );
      const joined = first.run({ eachMessage: async () => {} });
      first.pause([{ topic }]);
      await joined;
      await second.run({ eachMessage: async () => {} });
      await printed("RoundRobinAssigner true 1 1");
      const { members, state, protocol } = await first.describeGroup();
      const { decode } = library.AssignerProtocol.MemberAssignment;
      print(state, protocol, members.map(({ memberAssignment }) => decode(memberAssignment).assignment[topic]).sort());
      await second.disconnect();
      await printed("RoundRobinAssigner true 2 2", 2);
    },
    prints: [
      "RoundRobinAssigner true 2 2",
      "REBALANCING",
      "RoundRobinAssigner true 1 1",
      "Stable RoundRobinAssigner [[0],[1]]",
      "REBALANCING",
      "RoundRobinAssigner true 2 2",
    ],
  },

  "heartbeat ends a long batch when the group rebalances": {
    async run({ consumer: create, write, print, printed, committed }) {
      await write("ab");
      const [first, second] = [await create(), await create()];
      let isFirstCall = true;
      async function eachBatch({ batch, resolveOffset, heartbeat }) {
        print(batch.messages.map(({ value }) => value).join(""));
        if (!isFirstCall) return;
        isFirstCall = false;
        resolveOffset("0");
        const failure = await until(() => heartbeat().catch((error) => error));
        print((failure as { type: string }).type);
        throw failure;
      }
      await first.run({ eachBatch });
      await printed("ab");
      await second.run({ eachBatch });
      await until(async () => (await committed()) === "2");
    },
    prints: ["ab", "REBALANCE_IN_PROGRESS", "b"],
  },

  "an assigner of its own gets user data and the cluster's metadata": {
    partitions: 3,
    async run({ consumer: create, print, library: { AssignerProtocol } }) {
      const { MemberMetadata, MemberAssignment } = AssignerProtocol;
      const lastOnly = ({ cluster }) => ({
        name: "LastOnly",
        version: 7,
        protocol: ({ topics }) => ({
          name: "LastOnly",
          metadata: MemberMetadata.encode({ version: 7, topics, userData: Buffer.from("mine") }),
        }),
        async assign({ members: [{ memberId, memberMetadata }], topics: [topic] }) {
          await cluster.refreshMetadata();
          const { version, topics, userData } = MemberMetadata.decode(memberMetadata);
          const ids = cluster.findTopicPartitionMetadata(topic).map(({ partitionId }) => partitionId);
          print(version, topics, `${userData}`, ids.sort());
          const assignment = { [topic]: ids.slice(-1) };
          return [{ memberId, memberAssignment: MemberAssignment.encode({ version, assignment, userData }) }];
        },
      });
      const consumer = await create({ partitionAssigners: [lastOnly] });
      consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => print(payload.groupProtocol, payload.memberAssignment));
      await consumer.run({ eachMessage: async () => {} });
    },
    prints: ['7 ["T"] mine [0,1,2]', 'LastOnly {"T":[2]}'],
  },

  "each subscription has its own fromBeginning, and may be a RegExp": {
    async run({ consumer: create, write, print, printed, admin, kafka, topic, clients }) {
      const other = `${topic}-other`;
      const producer = kafka.producer();
      clients.push(producer);
      await admin.createTopics({ topics: [{ topic: other, numPartitions: 1 }], waitForLeaders: false });
      await until(() => admin.fetchTopicOffsets(other).catch(() => false));
      await producer.connect();
      await producer.send({ topic: other, messages: [{ value: "early" }] });
      await write("a");
      const consumer = await create({}, false);
      await consumer.subscribe({ topics: [new RegExp(`^${topic}-o`)], fromBeginning: true });
      await consumer.run({ eachMessage: async ({ topic, message }) => print(topic, `${message.value}`) });
      await printed("T-other early");
      // kafkajs looks up the end only before its first fetch from that broker.
      const fetches = [];
      consumer.on(consumer.events.FETCH, ({ payload }) => fetches.push(payload.nodeId));
      await until(() => fetches.length > 12);
      await write("b");
      await printed("T b");
    },
    prints: ["T-other early", "T b"],
  },

  "a transaction commits the offsets of its batch, and an aborted one is not read": {
    async run({ consumer: create, print, printed, kafka, admin, topic, groupId, clients, committed }) {
      const producer = kafka.producer({ transactionalId: groupId, maxInFlightRequests: 1, idempotent: true });
      clients.push(producer);
      await producer.connect();
      for (const ending of ["abort", "commit"] as const) {
        const transaction = await producer.transaction();
        await transaction.send({ topic, messages: [{ value: ending }] });
        await transaction[ending]();
      }
      await until(async () => (await admin.fetchTopicOffsets(topic))[0].high === "4");
      await (await create()).run({
        autoCommit: false,
        async eachBatch({ batch, resolveOffset, uncommittedOffsets }) {
          print(batch.messages.map(({ offset, value }) => `${offset} ${value}`));
          resolveOffset(batch.messages.at(-1).offset);
          const transaction = await producer.transaction();
          await transaction.sendOffsets({ consumerGroupId: groupId, ...uncommittedOffsets() });
          await transaction.commit();
          print(uncommittedOffsets());
        },
      });
      await printed('{"topics":[]}');
      await until(async () => (await committed()) === "4");
    },
    prints: ['["2 commit"]', '{"topics":[]}'],
  },
};
