import { expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker } from "../support/consumers.ts";
import { doctor, like } from "./doctor-run.ts";

const { cluster, admin } = sharedBroker();

test("a healthy broker on its own has no problem and no warning", async () => {
  const topic = await admin.createTopic({ partitions: 2 });
  const group = uniqueName("group");
  await admin.coordinatorOf(group);
  const flags = ["--topic", topic, "--command-property", `group.id=${group}`, "--timeout", "30000"];
  const { passed, ...rest } = await doctor(cluster.bootstrapServers, ...flags);
  // What is said of share groups depends on whether another test has used one yet.
  expect({ ...rest, passed: passed.filter((line) => !line.startsWith("share-groups: ")) }).toEqual({
    problems: [],
    warnings: [],
    passed: like(
      /^dns: /,
      /^tcp: /,
      /^versions: /,
      /^metadata: .* with 1 broker up/,
      /^listeners: Broker 1 .* and answers there/,
      /^offsets-topic: .* 3 partitions, each with a leader/,
      /^offsets-topic: .* replication factor 1, on a cluster of 1 broker/,
      `^coordinator: The coordinator of group "${group}" is broker 1 .* __consumer_offsets-[012]`,
      `^topic: ${topic} has 2 partitions`,
      /^transactions: No open transaction blocks the 2 partitions/,
    ),
  });
});

test("a mistyped topic gets the nearest, and is not created", async () => {
  const topic = await admin.createTopic();
  const { problems } = await doctor(cluster.bootstrapServers, "--topic", `${topic}x`, "--timeout", "30000");
  expect(problems).toEqual(like(`^topic: There is no topic "${topic}x". Did you mean "${topic}"`));
  expect(await admin.describe(`${topic}x`)).toEqual([]);
});

test("a login on a listener that takes none is a problem of SASL, though its code is WRONG_PROTOCOL", async () => {
  const settings = ["security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=a", "sasl.password=b"];
  const flags = settings.flatMap((setting) => ["--command-property", setting]);
  const { problems } = await doctor(cluster.bootstrapServers, ...flags, "--timeout", "30000");
  expect(problems).toEqual(like(/^sasl: .* does not take SASL/));
});
