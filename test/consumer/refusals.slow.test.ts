import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { runTool, startCluster } from "../../tools/kafka/index.ts";
import { Admin } from "../support/admin.ts";
import { testConsumer } from "../support/consumers.ts";

async function clusterWith(options) {
  const cluster = await startCluster(options);
  onTestFinished(() => cluster.stop());
  return cluster;
}

function pollAt(address) {
  const consumer = testConsumer(address, { "default.api.timeout.ms": 3000 });
  consumer.subscribe(["orders"]);
  return consumer.poll(60_000);
}

test("each topic that cannot be read is named, and the caller can go on with the one that can", async () => {
  const authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
  const cluster = await clusterWith({
    properties: { "authorizer.class.name": authorizer, "allow.everyone.if.no.acl.found": true },
  });
  const admin = new Admin(cluster.bootstrapServers);
  onTestFinished(() => admin.close());
  for (const name of ["readable", "secret"]) await admin.produce(await admin.createTopic({ name }), 0, [name]);
  const acl = [
    "--add",
    "--allow-principal",
    "User:ANONYMOUS",
    "--operation",
    "Describe",
    "--topic",
    "secret",
    "--group",
    "closed",
  ];
  expect((await runTool(cluster, "acls", acl)).exitCode).toBe(0);

  const consumer = testConsumer(cluster.bootstrapServers);
  consumer.subscribe(["readable", "missing", "secret"]);
  const [values, errors] = [[], []];
  while (values.length < 1 || errors.length < 1) {
    try {
      for (const { value } of await consumer.poll(100)) values.push(value);
    } catch (error) {
      errors.push(error);
      consumer.pause([error]);
    }
  }
  await admin.produce("readable", 0, ["more"]);
  for (const { value } of await consumer.poll(30_000)) values.push(value);
  expect(values).toEqual(["readable", "more"]);
  expect(errors).toMatchObject([
    { code: "TOPIC_AUTHORIZATION_FAILED", topic: "secret", partition: 0, retriable: false },
  ]);
  expect(errors[0].message).toMatch(/of secret-0 failed at broker 1 at .*ACLs/);
  expect(consumer.warnings).toContainEqual(expect.stringContaining('Topic "missing" does not exist'));

  const outsider = testConsumer(cluster.bootstrapServers, { "group.id": "closed" });
  outsider.subscribe(["readable"]);
  await expect(outsider.poll(30_000)).rejects.toMatchObject({
    code: "GROUP_AUTHORIZATION_FAILED",
    message: expect.stringContaining('"closed"'),
  });
});

test("a broker that advertises a port where nothing listens is named, with advertised.listeners", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await new Promise((resolve) => server.once("listening", resolve));
  const { port } = server.address();
  const cluster = await clusterWith({ advertise: () => port });
  await new Promise((resolve) => server.close(resolve));
  await expect(pollAt(cluster.bootstrapServers)).rejects.toThrow(
    new RegExp(`broker 1 at 127.0.0.1:${port}.*advertised.listeners`),
  );
});
