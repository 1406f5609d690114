// A bug for each of the checker's rules, to show that it can fail. Each wraps a member's handler.
const AT = 20n;

export const PLANTS = {
  loss: (work) => (record) => (record.offset === AT ? undefined : work(record)),

  order(work) {
    const held = new Map();
    return async (record) => {
      if (record.offset === AT) return void held.set(record.partition, record);
      await work(record);
      if (record.offset === AT + 1n) await work(held.get(record.partition));
    };
  },

  duplicates: (work) => async (record) => {
    await work(record);
    if (record.offset === AT) await work(record);
  },

  commits: (work, consumer) => async (record) => {
    if (record.offset === AT) await consumer.commitRecords([record]);
    await work(record);
  },

  progress: (work, consumer) => (record) => {
    if (record.offset >= AT) consumer.pause([{ topic: record.topic, partition: record.partition }]);
    return work(record);
  },

  exit(work) {
    setInterval(() => {}, 1000);
    return work;
  },
};
