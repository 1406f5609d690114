import { OrdersCluster, TOPIC } from "../../support/orders-cluster.ts";

const DEAD_LETTERS = "orders-dlt";

/** An OrdersCluster that also has the topic "orders-dlt". */
export class DeadLetterCluster extends OrdersCluster {
  /** Gives the name of an error for a Produce request, or a promise that delays it. */
  onProduce: () => unknown = () => {};

  constructor(...given: ConstructorParameters<typeof OrdersCluster>) {
    super(...given);
    this.kafka.createTopic(DEAD_LETTERS, 4);
    this.hook("Produce", async (request, usual) => {
      const error = await this.onProduce();
      return typeof error === "string" ? this.refuse(request, error) : usual();
    });
  }

  /** The records of every topic but "orders", by partition. */
  get letters() {
    return this.model.topics.all.flatMap(({ name }) => (name === TOPIC ? [] : this.kafka.records(name)));
  }

  get letterValues() {
    return this.letters.map(({ value }) => textOf(value));
  }

  /** Deletes "orders-dlt". With `options`, creates it again. */
  replaceDeadLetterTopic(options?) {
    const topic = this.model.topics.find({ name: DEAD_LETTERS });
    if (topic) this.model.deleteTopic(topic);
    if (options) this.kafka.createTopic(DEAD_LETTERS, options);
  }
}

export const textOf = (bytes: Uint8Array | null) => bytes && Buffer.from(bytes).toString();

/** Every value of one of Spring's headers. */
export const dltHeaders = ({ headers }, name: string): Buffer[] =>
  headers.filter(({ key }) => key === `kafka_dlt-${name}`).map(({ value }) => Buffer.from(value));

/** A handler of a record or a batch that throws on these values. It notes each call, as "0,1,2". */
export function failingOn(...poison: string[]) {
  const calls: string[] = [];
  const handler = (unit) => {
    const values = [unit].flat().map(({ value }) => value);
    calls.push(values.join());
    if (values.some((value) => poison.includes(value))) throw new RangeError(`secret ${values}`);
  };
  return Object.assign(handler, { calls });
}
