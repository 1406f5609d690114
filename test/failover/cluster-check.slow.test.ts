// The cluster check against real brokers: Kafka 4.4 has KIP-1242, and 3.9 has not.
import { expect, onTestFinished, test } from "vitest";
import { platform } from "#platform";
import { Cluster } from "../../src/cluster/cluster.ts";
import { clientSettings } from "../../src/common/config/client-config.ts";
import { resolveSettings } from "../../src/common/config/settings.ts";
import { Context } from "../../src/common/context.ts";
import { apis } from "../../src/protocol/index.ts";
import { login } from "../security/credentials.ts";
import { startSecured } from "../security/secured-cluster.ts";
import { silentLogger } from "../support/admin.ts";

test.each(["4.4.0", "3.9.1"])("Kafka %s is used only as what it is, with SASL too", async (version) => {
  const { cluster: kafka, at } = await startSecured(version, ["sasl"]);
  onTestFinished(() => kafka.stop());
  for (const config of [{ "bootstrap.servers": kafka.bootstrapServers }, { ...at("sasl"), ...login("PLAIN") }]) {
    const settings = resolveSettings(clientSettings, { ...config, logger: silentLogger });
    const client = new Cluster(new Context(settings, platform), false);
    onTestFinished(() => client.close());
    const { metadata, network } = client;
    await metadata.load([]);
    const ask = async (id: number, connection: string) =>
      await network.send({ ...metadata.node(1), id }, apis.ListGroups, {}, { connection });

    expect((await ask(1, "right")).errorCode).toBe(0);
    if (version === "4.4.0") await expect(ask(2, "another broker")).rejects.toThrow("is not broker 2 of cluster");
    network.expectCluster("another-cluster");
    await expect(ask(1, "another cluster")).rejects.toThrow("another-cluster, so it is not used");
  }
});
