import { Socket } from "node:net";
import { expect, onTestFinished, vi } from "vitest";
import { take, testConsumer, valuesOf } from "../support/consumers.ts";
import { testProducer } from "../support/producers.ts";

/** Sends and reads one record after another, on the same two clients, until `isDone`. None may fail or go missing. */
export async function flowUntil(admin, config: object, isDone: () => boolean): Promise<void> {
  const topic = await admin.createTopic();
  const producer = testProducer("", { ...config });
  const consumer = testConsumer("", { ...config });
  consumer.subscribe([topic]);
  for (let sent = 0; sent === 0 || !isDone(); sent++) {
    await producer.send({ topic, value: `${sent}` });
    expect(valuesOf(await take(consumer, 1))).toEqual([`${sent}`]);
  }
  expect([...producer.warnings, ...consumer.warnings]).toEqual([]);
}

/** Gives a function that tells how many sockets the test has opened. Authentications beyond that number are renewals. */
export function countConnections(): () => number {
  const connect = vi.spyOn(Socket.prototype, "connect");
  onTestFinished(() => connect.mockRestore());
  return () => connect.mock.calls.length;
}
