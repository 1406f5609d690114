import { expect, test } from "vitest";
import { uniqueName } from "../support/admin.ts";
import { sharedBroker } from "../support/consumers.ts";
import { failureOf, outcomesOf, testAdmin, toolSays } from "./support.ts";

const { cluster, admin: setup } = sharedBroker();
const connect = () => testAdmin(cluster.bootstrapServers);

/** The entries that `kafka-configs --describe` prints, by key. */
async function javaConfigs(type: string, name: string, ...flags: string[]) {
  const output = await toolSays(
    cluster,
    "configs",
    "--describe",
    "--entity-type",
    type,
    "--entity-name",
    name,
    ...flags,
  );
  const lines = [...output.matchAll(/^ +([^=\s]+)=(.*) sensitive=(\w+) synonyms=\{(.*)\}$/gm)];
  return Object.fromEntries(lines.map(([, key, ...entry]) => [key, entry]));
}

function asJavaPrints(configs) {
  const synonym = ({ source, name, value }) => `${source.toUpperCase().replaceAll("-", "_")}_CONFIG:${name}=${value}`;
  return Object.fromEntries(
    Object.entries(configs).map(([key, { value, isSensitive, synonyms }]) => [
      key,
      [`${value}`, `${isSensitive}`, synonyms.map(synonym).join(", ")],
    ]),
  );
}

test("a topic's configs are set, deleted, added to and taken from, and read as kafka-configs reads them", async () => {
  const admin = connect();
  const configs = {
    "segment.ms": "5000000",
    "max.message.bytes": "2048",
    "leader.replication.throttled.replicas": "0:1,0:2",
  };
  const topic = { type: "topic", name: await setup.createTopic({ configs }) };
  const change = {
    ...topic,
    set: { "retention.ms": 86_400_000, "min.cleanable.dirty.ratio": 0.25 },
    delete: ["segment.ms"],
    append: { "cleanup.policy": "compact" },
    subtract: { "leader.replication.throttled.replicas": "0:1" },
  };
  expect(await admin.incrementalAlterConfigs([change])).toEqual([topic]);

  const [described] = await admin.describeConfigs([topic], { includeSynonyms: true });
  const own = Object.entries(described.configs).filter(([, { source }]) => source === "dynamic-topic");
  expect(Object.fromEntries(own.map(([key, { value }]) => [key, value]))).toEqual({
    "retention.ms": "86400000",
    "min.cleanable.dirty.ratio": "0.25",
    "max.message.bytes": "2048",
    "cleanup.policy": "delete,compact",
    "leader.replication.throttled.replicas": "0:2",
  });
  expect(asJavaPrints(described.configs)).toEqual(await javaConfigs("topics", topic.name, "--all"));
});

test("a broker's configs are read as kafka-configs reads them", async () => {
  const [{ configs }] = await connect().describeConfigs([{ type: "broker", name: "1" }], { includeSynonyms: true });
  expect(configs["node.id"]).toMatchObject({ value: "1", source: "static-broker", isReadOnly: true });
  expect(configs["ssl.key.password"]).toMatchObject({ value: null, isSensitive: true });
  expect(asJavaPrints(configs)).toEqual(await javaConfigs("brokers", "1", "--all"));
});

test("groups, client metrics and loggers have configs too", async () => {
  const admin = connect();
  const changes = [
    { type: "group", name: uniqueName("group"), set: { "consumer.session.timeout.ms": 50_000 } },
    { type: "client-metrics", name: uniqueName("metrics"), set: { "interval.ms": 60_000 } },
  ];
  await admin.incrementalAlterConfigs(changes);
  const [group, metrics, loggers] = await admin.describeConfigs([...changes, { type: "broker-logger", name: "1" }]);
  expect(group.configs["consumer.session.timeout.ms"]).toMatchObject({ value: "50000", source: "dynamic-group" });
  expect(metrics.configs["interval.ms"]).toMatchObject({ value: "60000", source: "dynamic-client-metrics" });
  expect(Object.values(loggers.configs).filter(({ source }) => source !== "dynamic-broker-logger")).toEqual([]);
  expect((await javaConfigs("groups", group.name))["consumer.session.timeout.ms"][0]).toBe("50000");
});

test("each resource has its own outcome, and its changes are made together or not at all", async () => {
  const admin = connect();
  const [good, bad, dry] = await Promise.all(
    [0, 1, 2].map(async () => ({ type: "topic", name: await setup.createTopic() })),
  );
  const missing = { type: "topic", name: uniqueName("missing") };
  const absent = { type: "broker", name: "9" };
  const set = { "retention.ms": 1234 };
  await admin.incrementalAlterConfigs([{ ...dry, set }], { validateOnly: true });
  const altering = admin.incrementalAlterConfigs([
    { ...bad, set: { ...set, "cleanup.policy": "shred" } },
    { ...good, set },
    { ...missing, set },
    { ...absent, set },
  ]);
  expect(await outcomesOf(altering)).toEqual([
    "INVALID_CONFIG",
    good,
    "UNKNOWN_TOPIC_OR_PARTITION",
    "BROKER_NOT_AVAILABLE",
  ]);
  expect((await failureOf(altering)).message).toContain("shred");

  const outcomes = await outcomesOf(admin.describeConfigs([bad, good, dry, missing, absent]));
  expect(outcomes.map((each) => each.configs?.["retention.ms"].value ?? each)).toEqual([
    "-1",
    "1234",
    "-1",
    "UNKNOWN_TOPIC_OR_PARTITION",
    "BROKER_NOT_AVAILABLE",
  ]);
});

test("a refusal does not quote a secret", async () => {
  const set = {
    "listener.name.plaintext.plain.sasl.jaas.config": 'x required password="hunter2"',
    "log.cleaner.threads": "many",
  };
  const error = await failureOf(
    connect().incrementalAlterConfigs([{ type: "broker", name: "1", set }], { validateOnly: true }),
  );
  expect(error.message).toContain("may quote a secret");
  expect(error.message).not.toContain("hunter2");
});
