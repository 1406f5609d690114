import { expect, test } from "vitest";
import { runTool } from "../../tools/kafka/index.ts";
import { sharedBroker, take, valuesOf } from "../support/consumers.ts";
import { READ_BY_JAVA, REJECTED_BY_JAVA } from "./irregular.ts";

const { cluster, admin, consumer } = sharedBroker({ "group.id": null });

test("irregular batches that the broker stores are read as Java's consumer reads them", async () => {
  const topic = await admin.createTopic();
  const values: string[] = [];
  for (const codec of READ_BY_JAVA) {
    const records = [`${codec.type} with ${codec.name}`, "its second record"];
    await admin.produce(topic, 0, records, { codec });
    values.push(...records);
  }

  const reader = consumer();
  reader.assign([{ topic, partition: 0 }]);
  expect(valuesOf(await take(reader, values.length))).toEqual(values);
  const flags = `--topic ${topic} --partition 0 --offset 0 --max-messages ${values.length}`;
  const { stdout } = await runTool(cluster, "console-consumer", flags.split(" "));
  expect(String(stdout).trimEnd().split("\n")).toEqual(values);
});

test("the broker stores none of the irregular batches that we reject", async () => {
  const topic = await admin.createTopic();
  for (const codec of REJECTED_BY_JAVA) {
    await expect(
      admin.produce(topic, 0, ["a record"], { codec }),
      `${codec.type} with ${codec.name}`,
    ).rejects.toMatchObject({
      code: expect.stringMatching(/^(?:UNKNOWN_SERVER_ERROR|INVALID_RECORD)$/),
    });
  }
});
