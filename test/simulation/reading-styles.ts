import type { Member } from "./member.ts";

/** What an application throws of its own accord. */
export class OwnError extends Error {}

/** Each reads until the consumer is closed, or the application has a whim to stop and start again. */
export const READING_STYLES = {
  async poll(member: Member) {
    const { consumer, world } = member;
    while (member.topics && !member.isClosing) {
      const timeoutMs = world.random.pick([0, 300, 5000, 5000]);
      const records = [...(await waitFor(member, () => consumer.poll(timeoutMs)))];
      await handle(member, records, receive(member, records));
    }
  },

  async iterate(member: Member) {
    const iterator = member.consumer[Symbol.asyncIterator]();
    const watched = { next: () => waitFor(member, () => iterator.next()), return: () => iterator.return() };
    for await (const record of { [Symbol.asyncIterator]: () => watched }) {
      const holdings = receive(member, [record]);
      if (member.hasWhim()) return member.world.checker.onPutBack(holdings[0], Number(record.offset));
      await handle(member, [record], holdings);
    }
  },

  run: (member: Member) => runWith(member, (handler, options) => member.consumer.run((r) => handler([r]), options)),
  runBatches: (member: Member) => runWith(member, (handler, options) => member.consumer.runBatches(handler, options)),
};

/** Asking for more finishes what came before. */
async function waitFor(member: Member, read) {
  for (const holding of member.world.checker.heldBy(member)) member.finish(holding);
  member.isWaiting = true;
  try {
    return await read();
  } finally {
    member.isWaiting = false;
  }
}

async function runWith(member: Member, run) {
  const { checker, random } = member.world;
  const stop = new AbortController();
  let isOver = false;
  /** The first offset of each call that is running. */
  const running = new Map();
  const handler = async (records) => {
    const holdings = receive(member, records);
    const [holding] = holdings;
    checker.require(holding.inHand === records.length, "records come in order", "two handlers share a partition");
    if (member.hasWhim()) {
      checker.onPutBack(holding, Number(records[0].offset));
      throw new OwnError("The handler failed.");
    }
    if (member.hasWhim()) stop.abort();
    running.set(holding, Number(records[0].offset));
    await handle(member, records, holdings).finally(() => running.delete(holding));
    if (isOver) return;
    // The consumer hears that a handler has resolved only some promises later.
    const { processed } = holding;
    void member.process.sleep(0).then(() => member.finish(holding, processed));
  };
  const onError = () => random.pick(["retry", "throw"]);
  member.isWaiting = true;
  try {
    await run(handler, { onError, signal: stop.signal, concurrency: random.pick([1, 2, Infinity]) });
  } catch (error) {
    throw error.code === "HANDLER_FAILED" ? error.cause : error;
  } finally {
    // A run that gives up on a handler puts its records back.
    isOver = true;
    for (const [holding, offset] of running) checker.onPutBack(holding, offset);
    member.isWaiting = false;
  }
}

function receive(member: Member, records) {
  return records.map((record) => member.world.checker.onDelivered(member, record));
}

async function handle(member: Member, records, holdings) {
  const { consumer, world, options } = member;
  for (const [at, { offset }] of records.entries()) {
    await member.work();
    if (holdings[at]) world.checker.onProcessed(holdings[at], Number(offset));
  }
  if (records.length === 0 || member.isClosing) return;
  if (options.commits === "sync") await member.commit(() => consumer.commitSync());
  if (options.commits === "async") void member.commit(() => consumer.commitAsync());
  // Offsets that are given are committed whoever holds the partition, as in Java, so the application must look.
  const stillHeld = records.filter((_, at) => holdings[at]?.phase === "active");
  if (options.commits === "records") await member.commit(() => consumer.commitRecords(stillHeld));
}
