// Simulations, from what the services' users and manuals report. None has been checked against the service itself.
import { describe, expect, test } from "vitest";
import { errorCodes } from "../../src/protocol/error-codes.ts";
import { consumerProtocol } from "../../src/protocol/index.ts";
import { partitionOf, TOPIC } from "../support/orders-cluster.ts";
import { ServiceCluster } from "./service-cluster.ts";

const NO_KIP_848 = { ConsumerGroupHeartbeat: null, ConsumerGroupDescribe: null };
const BY_NAME = { OffsetCommit: [0, 7], OffsetFetch: [0, 7] };

/** Changes what Metadata says of the brokers and of the one partition. */
function editMetadata(service, edit: (response, partition) => void) {
  service.hook("Metadata", async (_, answer) => {
    const response = await answer();
    edit(response, response.topics.find(({ name }) => name === TOPIC)?.partitions[0] ?? {});
    return response;
  });
}

/** The service takes no notice of the leader epoch that a client names. */
function ignoreEpochs(service) {
  for (const api of ["Fetch", "ListOffsets"]) {
    service.hook(api, ({ body }, answer) => {
      for (const partition of body.topics.flatMap(({ partitions }) => partitions)) partition.currentLeaderEpoch = -1;
      return answer();
    });
  }
}

describe("Event Hubs", () => {
  const CONNECTION_STRING = "Endpoint=sb://hub.test/;SharedAccessKeyName=Root;SharedAccessKey=a+b/c=";
  const LOGIN = {
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism": "PLAIN",
    "sasl.username": "$ConnectionString",
    "sasl.password": CONNECTION_STRING,
  };

  function eventHubs() {
    const service = new ServiceCluster({
      ...NO_KIP_848,
      ...BY_NAME,
      ApiVersions: [0, 3],
      Produce: [3, 7],
      Fetch: [4, 6],
      ListOffsets: [0, 3],
      Metadata: [0, 5],
      FindCoordinator: [0, 1],
      JoinGroup: [0, 7],
      InitProducerId: [0, 1],
      SaslAuthenticate: [0, 1],
      OffsetForLeaderEpoch: null,
    });
    service.hook("SaslHandshake", () => ({}));
    service.hook("SaslAuthenticate", ({ body }) => {
      const isRight = String(Buffer.from(body.authBytes)) === `\0$ConnectionString\0${CONNECTION_STRING}`;
      return { errorCode: isRight ? 0 : errorCodes.SASL_AUTHENTICATION_FAILED };
    });
    editMetadata(service, (response, partition) => {
      response.brokers = [{ ...response.brokers[0], nodeId: 0 }];
      response.clusterId = "hub.test";
      partition.leaderId = 0;
    });
    service.hook("FindCoordinator", async (_, answer) => ({ ...(await answer()), nodeId: 0 }));
    service.editFetch = (answer) => ({ ...answer, highWatermark: 0n, lastStableOffset: 0n });
    return service;
  }

  test("old versions, broker 0, no epochs, a false watermark, and a hang-up on a new ApiVersions", async () => {
    const service = eventHubs();
    expect(await service.clients(LOGIN).pass("a", "b")).toEqual(["a", "b"]);
    expect(service.committed.get(0)).toBe(2n);
    expect(service.refused.filter((request) => !request.startsWith("ApiVersions"))).toEqual([]);
    expect(service.logger.warnings).toEqual([]);
  });

  test("a fetch that fails with UNKNOWN_SERVER_ERROR and a reset is reported, and tried again", async () => {
    const service = eventHubs();
    let failures = 8;
    service.hook("Fetch", async ({ socket }, answer) => {
      const response = await answer();
      if (failures-- <= 0) return response;
      response.responses[0].partitions = [{ partitionIndex: 0, errorCode: errorCodes.UNKNOWN_SERVER_ERROR }];
      service.clock.after(5, socket.hangUp);
      return response;
    });
    expect(await service.clients(LOGIN).pass("a")).toEqual(["a"]);
    expect(service.logger.warnings).toContainEqual(expect.stringContaining("UNKNOWN_SERVER_ERROR"));
  });

  test("a connection that is dropped in silence after 240 s is not used, with the idle limit that the docs give", async () => {
    const service = eventHubs();
    service.hook("Produce", ({ socket, time }, answer) => (time - socket.openedAt < 240_000 ? answer() : undefined));
    const { producer } = service.clients({ ...LOGIN, "connections.max.idle.ms": 180_000 });
    for (const offset of [0n, 1n]) {
      const { clock } = service;
      expect(await clock.until(producer.send({ topic: TOPIC, value: "a" }))).toMatchObject({ offset });
      await clock.advance(250_000);
    }
    expect(service.requestsOf("Produce")).toHaveLength(2);
  });

  test("a tier without compression is explained", async () => {
    const service = eventHubs();
    service.kafka.fail({ api: "Produce", error: "UNSUPPORTED_FOR_MESSAGE_FORMAT", times: Infinity });
    await expect(service.clients(LOGIN, { "compression.type": "lz4" }).pass("a")).rejects.toThrow(
      "refuse compression or idempotence",
    );
  });
});

describe("Redpanda", () => {
  const redpanda = (options = {}) =>
    new ServiceCluster(
      {
        ...NO_KIP_848,
        ...BY_NAME,
        Produce: [0, 7],
        Fetch: [4, 11],
        ListOffsets: [0, 4],
        Metadata: [0, 7],
      },
      options,
    );

  test("trailing versions, and a batch above the fetch's limits", async () => {
    const service = redpanda();
    const values = ["a".repeat(5000), "b"];
    const limits = { "max.partition.fetch.bytes": 100, "fetch.max.bytes": 100 };
    expect(await service.clients(limits).pass(...values)).toEqual(values);
    expect(service.refused).toEqual([]);
  });

  test("a new leader under the same epoch is followed", async () => {
    const service = redpanda({ brokers: 2 });
    editMetadata(service, (_, partition) => Object.assign(partition, { leaderEpoch: 0 }));
    ignoreEpochs(service);
    const { pass } = service.clients();
    await pass("a");
    service.kafka.moveLeader(partitionOf(), 2);
    expect(await pass("b", "c")).toEqual(["b", "c"]);
  });

  test("group.protocol=consumer is refused by name", async () => {
    await expect(redpanda().clients({ "group.protocol": "consumer" }).pass("a")).rejects.toThrow(/group.protocol/);
  });
});

describe("MSK Serverless", () => {
  const serverless = () =>
    new ServiceCluster({
      ...NO_KIP_848,
      ...BY_NAME,
      ApiVersions: [2, 4],
      Produce: [7, 9],
      Fetch: [10, 12],
      ListOffsets: [5, 7],
      Metadata: [7, 11],
      DeleteRecords: null,
    });

  test("high minimum versions, and a subscription laid out as its version says", async () => {
    const service = serverless();
    expect(await service.clients().pass("a", "b")).toEqual(["a", "b"]);
    expect(service.refused).toEqual([]);
    for (const { metadata } of service.requestsOf("JoinGroup")[0].body.protocols) {
      const { version, ...fields } = consumerProtocol.subscription.decode(metadata);
      expect(Buffer.from(consumerProtocol.subscription.encode(fields, version))).toEqual(Buffer.from(metadata));
    }
  });

  test("a missing admin API fails that call alone", async () => {
    const service = serverless();
    const { admin } = service.clients();
    const deleting = admin.deleteRecords([{ topic: TOPIC, partition: 0, beforeOffset: 0n }]);
    await expect(service.clock.until(deleting)).rejects.toMatchObject({ code: "UNSUPPORTED_VERSION" });
    expect(await service.clock.until(admin.listTopics())).toHaveLength(1);
  });
});

test("WarpStream: agents behind one address, leaders that change unbidden, slow writes, LZ4, no epoch checks", async () => {
  const service = new ServiceCluster({
    ...NO_KIP_848,
    ...BY_NAME,
    OffsetForLeaderEpoch: null,
    ApiVersions: [0, 4],
    Fetch: [0, 11],
  });
  let epoch = 0;
  editMetadata(service, (response, partition) => {
    response.brokers = [11, 12, 13].map((nodeId) => ({ ...response.brokers[0], nodeId }));
    Object.assign(partition, { leaderId: 11 + (++epoch % 3), leaderEpoch: epoch });
  });
  ignoreEpochs(service);
  service.hook("Produce", (_, answer) => service.sleep(800).then(() => answer()));
  service.hook("Fetch", ({ body }, answer) => {
    // One batch a response, however much more there is.
    body.maxBytes = 1;
    return answer();
  });
  const { pass } = service.clients({ "metadata.max.age.ms": 1000 }, { "compression.type": "lz4" });
  expect([await pass("a", "b", "c"), await pass("d", "e", "f")].flat()).toEqual([..."abcdef"]);
  expect([service.refused, service.logger.warnings]).toEqual([[], []]);
  expect(epoch).toBeGreaterThan(4);
});
