import { inspect } from "node:util";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startCluster } from "../../tools/kafka/index.ts";
import { freePort } from "../../tools/kafka/ports.ts";
import { uniqueName } from "../support/admin.ts";
import { startJavaAdmin, withNumbers } from "./java-admin.ts";
import { failureOf, outcomesOf, testAdmin } from "./support.ts";

const [SHA_256, SHA_512] = ["SCRAM-SHA-256", "SCRAM-SHA-512"] as const;
const MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule required";
const root = { user: uniqueName("root"), mechanism: SHA_256, password: "made-up-password" };

let cluster;
let saslServers: string;
let java;
const logged = [];
const log = (...entry) => logged.push(entry);
const connect = () => testAdmin(cluster.bootstrapServers, { logger: { debug: log, info: log, warn: log, error: log } });
const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

function saslConfig({ user, mechanism, password }, more = "") {
  return {
    "bootstrap.servers": saslServers,
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism": mechanism,
    "sasl.jaas.config": `${MODULE} username="${user}" password="${password}"${more};`,
  };
}
const as = (credential, more = "") =>
  testAdmin(saslServers, { ...saslConfig(credential, more), logger: { debug: log, info: log, warn: log, error: log } });
const withToken = ({ tokenId, hmac }) => as({ user: tokenId, mechanism: SHA_512, password: hmac }, " tokenauth=true");
const isRefused = async (client) => expect((await failureOf(client.connect())).code).toBe("SASL_AUTHENTICATION_FAILED");

beforeAll(async () => {
  const port = await freePort();
  saslServers = `localhost:${port}`;
  cluster = await startCluster({
    spareController: true,
    listeners: { SASL: { protocol: "SASL_PLAINTEXT", port } },
    properties: {
      "sasl.enabled.mechanisms": `${SHA_256},${SHA_512}`,
      "listener.name.sasl.scram-sha-256.sasl.jaas.config": `${MODULE};`,
      "listener.name.sasl.scram-sha-512.sasl.jaas.config": `${MODULE};`,
      "delegation.token.secret.key": "made-up-key",
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "super.users": `User:ANONYMOUS;User:${root.user}`,
    },
  });
});

afterAll(async () => {
  await java?.stop();
  await cluster?.stop();
});

test("Java's client authenticates as a SCRAM user that we made", async () => {
  const { user } = root;
  const credential = { ...root, iterations: 5000 };
  await connect().alterUserScramCredentials([credential]);
  java = await startJavaAdmin(saslConfig(credential));
  expect(await java.ask("describeUserScramCredentials", user)).toEqual({
    name: user,
    credentialInfos: [{ mechanism: "SCRAM_SHA_256", iterations: 5000 }],
  });
});

test("SCRAM passwords are set, changed and deleted", async () => {
  const admin = connect();
  const user = uniqueName("a=b,c");
  const first = { user, mechanism: SHA_256, password: "first pässword" };
  const second = {
    user,
    mechanism: SHA_512,
    password: "second password",
    iterations: 8192,
    salt: Uint8Array.of(1, 2, 3),
  };
  expect(await admin.alterUserScramCredentials([second, first])).toEqual([
    { user, mechanism: SHA_512 },
    { user, mechanism: SHA_256 },
  ]);
  await Promise.all([as(first).connect(), as(second).connect()]);
  const described = {
    user,
    credentials: [
      { mechanism: SHA_256, iterations: 4096 },
      { mechanism: SHA_512, iterations: 8192 },
    ],
  };
  expect(await admin.describeUserScramCredentials()).toContainEqual(described);
  expect(await outcomesOf(admin.describeUserScramCredentials([user, "missing", user]))).toEqual([
    described,
    "RESOURCE_NOT_FOUND",
    described,
  ]);

  const changed = { ...first, password: "third password", iterations: 4097 };
  const deletions = [
    { user, mechanism: SHA_512, delete: true },
    { user: "missing", mechanism: SHA_512, delete: true },
  ];
  const error = await failureOf(admin.alterUserScramCredentials([changed, ...deletions]));
  expect(error.results.map(({ reason }) => reason?.code)).toEqual([undefined, undefined, "RESOURCE_NOT_FOUND"]);
  await Promise.all([as(changed).connect(), isRefused(as(first)), isRefused(as(second))]);
  expect(inspect([error, logged], { depth: null })).not.toMatch(/(first|second|third) p/);
  await admin.alterUserScramCredentials([{ user, mechanism: SHA_256, delete: true }]);
  expect(await outcomesOf(admin.describeUserScramCredentials([user]))).toEqual(["RESOURCE_NOT_FOUND"]);
});

test("a delegation token is created, used, renewed and expired", async () => {
  const admin = as(root);
  const [me, hour] = [`User:${root.user}`, 3_600_000];
  const token = await admin.createDelegationToken({ renewers: ["User:renewer"], maxLifetimeMs: 2 * hour });
  expect(token).toMatchObject({
    owner: me,
    tokenRequester: me,
    renewers: ["User:renewer"],
    maxTimestamp: token.issueTimestamp + 2 * hour,
  });
  await withToken(token).connect();
  const { hmac, ...tokenInformation } = token;
  expect(await java.ask("describeDelegationToken")).toContainEqual({ hmac, tokenInformation });

  const owner = `User:${uniqueName("owner")}`;
  const forOther = await admin.createDelegationToken({ owner, renewers: [me] });
  expect(forOther).toMatchObject({ owner, tokenRequester: me });
  expect(await admin.describeDelegationToken()).toEqual(expect.arrayContaining([token, forOther]));
  expect(await admin.describeDelegationToken({ owners: [owner] })).toEqual([forOther]);
  expect(await admin.describeDelegationToken({ owners: [] })).toEqual([]);

  const shown = async () => (await admin.describeDelegationToken()).find(({ tokenId }) => tokenId === token.tokenId);
  const shortened = await admin.expireDelegationToken(hmac, { expiryTimePeriodMs: hour });
  expect(shortened.expiryTimestamp).toSatisfy(
    (time) => time >= token.issueTimestamp + hour && time < token.maxTimestamp,
  );
  expect(await shown()).toMatchObject(shortened);
  const renewed = await admin.renewDelegationToken(Buffer.from(hmac, "base64"), { renewTimePeriodMs: 5 * hour });
  expect([renewed, await shown()]).toEqual([{ expiryTimestamp: token.maxTimestamp }, token]);

  for (const each of [token, forOther]) await admin.expireDelegationToken(each.hmac);
  await isRefused(withToken(token));
  const errors = [
    await failureOf(admin.renewDelegationToken(hmac)),
    await failureOf(connect().createDelegationToken()),
  ];
  expect(errors.map(({ code }) => code)).toEqual([
    "DELEGATION_TOKEN_NOT_FOUND",
    "DELEGATION_TOKEN_REQUEST_NOT_ALLOWED",
  ]);
  expect(inspect([errors, logged], { depth: null })).not.toContain(hmac);
});

test("features and the quorum are described as Java describes them", async () => {
  const admin = connect();
  const { finalizedFeaturesEpoch, ...ours } = await admin.describeFeatures({ nodeId: cluster.brokers[0].id });
  const { finalizedFeatures, supportedFeatures } = await java.ask("describeFeatures");
  expect(ours).toEqual({ finalizedFeatures, supportedFeatures });
  expect(finalizedFeaturesEpoch).toBeGreaterThan(0n);

  const quorum = withNumbers(await admin.describeMetadataQuorum());
  const theirs = await java.ask("describeMetadataQuorum");
  expect(quorum).toMatchObject({
    leaderId: theirs.leaderId,
    leaderEpoch: theirs.leaderEpoch,
    nodes: Object.values(theirs.nodes),
  });
  expect(quorum.highWatermark).toSatisfy((offset) => offset > 0 && offset <= theirs.highWatermark);
  expect(quorum.voters).toMatchObject(
    theirs.voters.map(({ replicaId, replicaDirectoryId }) => ({ replicaId, replicaDirectoryId })),
  );
});

test("a user with no rights is refused at once", async () => {
  const credential = { user: "nobody", mechanism: SHA_256, password: "made-up" };
  await connect().alterUserScramCredentials([credential]);
  const admin = as(credential);
  const partition = { topic: "t", partition: 0 };
  const calls = [
    admin.alterPartitionReassignments([{ ...partition, replicas: [1] }]),
    admin.electLeaders("preferred", [partition]),
    admin.electLeaders("unclean", "all"),
    admin.describeLogDirs([1]),
    admin.describeReplicaLogDirs([{ ...partition, brokerId: 1 }]),
    admin.alterReplicaLogDirs([{ ...partition, brokerId: 1, logDir: "/d" }]),
    admin.describeClientQuotas(),
    admin.alterClientQuotas([{ entity: { user: "nobody" }, set: { producer_byte_rate: 1 } }]),
    admin.describeUserScramCredentials(),
    admin.describeUserScramCredentials(["nobody"]),
    admin.alterUserScramCredentials([credential]),
    admin.listConfigResources(),
    admin.updateFeatures([{ feature: "share.version", maxVersionLevel: 1 }], { validateOnly: true }),
    admin.describeMetadataQuorum(),
    admin.unregisterBroker(99),
    admin.unregisterController(99),
    admin.describeShareGroups(["g"]),
    admin.deleteStreamsGroups(["g"]),
    admin.listShareGroupOffsets("g"),
    admin.fenceProducers(["id"]),
    admin.describeProducers([partition]),
    admin.createDelegationToken({ owner: "User:other" }),
  ];
  const errors = await Promise.all(calls.map(failureOf));
  expect(errors.map(({ code }) => code)).toEqual(calls.map(() => expect.stringMatching(/AUTHORIZATION_FAILED$/)));
});

test("a feature is turned off and on", async () => {
  const admin = connect();
  const feature = "streams.version";
  const level = async () => (await admin.describeFeatures()).finalizedFeatures[feature]?.maxVersionLevel;
  const off = { feature, maxVersionLevel: 0, upgradeType: "safe-downgrade" } as const;
  expect(await outcomesOf(admin.updateFeatures([{ ...off, upgradeType: "upgrade" }]))).toEqual([
    "INVALID_UPDATE_VERSION",
  ]);
  await admin.updateFeatures([off], { validateOnly: true });
  expect(await level()).toBe(1);
  expect(await admin.updateFeatures([off])).toEqual([{ feature }]);
  expect(await level()).toBeUndefined();
  await admin.updateFeatures([{ feature, maxVersionLevel: 1 }]);
  expect(await level()).toBe(1);
});

test("a controller gets a vote, loses it, and is unregistered", async () => {
  const admin = connect();
  const { id, host, port, node } = cluster.spareController;
  const { replicaDirectoryId } = await eventually(async () => {
    const observer = (await admin.describeMetadataQuorum()).observers.find(({ replicaId }) => replicaId === id);
    expect(observer?.logEndOffset).toBeGreaterThan(0n);
    return observer;
  });
  const endpoints = [{ listener: "CONTROLLER", host, port }];
  const add = (options = {}) => admin.addRaftVoter(id, replicaDirectoryId, endpoints, options);
  const voters = async () => (await admin.describeMetadataQuorum()).voters.map(({ replicaId }) => replicaId);

  expect((await failureOf(add({ clusterId: "another" }))).code).toBe("INCONSISTENT_CLUSTER_ID");
  await add({ clusterId: (await admin.describeCluster()).clusterId });
  expect(await voters()).toEqual([1, id]);
  expect((await java.ask("describeMetadataQuorum")).nodes[id]).toEqual({ nodeId: id, endpoints });
  expect((await failureOf(add())).code).toBe("DUPLICATE_VOTER");

  await admin.removeRaftVoter(id, replicaDirectoryId);
  expect(await voters()).toEqual([1]);
  expect((await failureOf(admin.removeRaftVoter(id, replicaDirectoryId))).code).toBe("VOTER_NOT_FOUND");
  await eventually(async () => expect(await node.log()).toContain("Our registration has been persisted"));
  await node.end("SIGKILL");
  await admin.unregisterController(id);
  expect((await failureOf(admin.unregisterController(id))).code).toBe("CONTROLLER_ID_NOT_REGISTERED");
});
