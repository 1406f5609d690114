import { KafkaError } from "../common/errors.ts";
import { groupBy } from "../common/topic-partition.ts";
import { describeNode } from "../network/node.ts";
import type { RequestFuture } from "../network/request-future.ts";
import type { Operation } from "./broker-error.ts";

// Several things share a request, but each has a future of its own, so that one's failure leaves the others alone.

/** Sends one request for all the items that have the same key, usually a broker. The futures come back in the order of `items`. */
export function perBroker<Item, Key, T>(
  items: readonly Item[],
  keyOf: (item: Item, at: number) => Key,
  ask: (key: Key, group: Item[]) => RequestFuture<T>[],
): RequestFuture<T>[] {
  const futures = new Array<RequestFuture<T>>(items.length);
  for (const [key, group] of groupBy(items.entries(), ([at, item]) => keyOf(item, at))) {
    const asked = ask(
      key,
      group.map(([, item]) => item),
    );
    for (const [place, [at]] of group.entries()) futures[at] = asked[place] as RequestFuture<T>;
  }
  return futures;
}

/** A future for each item at once, though a step that all of them need must come before their own exist. */
export function eachOf<T>(items: readonly unknown[], later: RequestFuture<RequestFuture<T>[]>): RequestFuture<T>[] {
  return items.map((_, at) => later.compose((futures) => futures[at] as RequestFuture<T>));
}

/** Finds a thing's answer in a response. Brokers need not keep the order of the request. */
export function indexAnswers<Answer>(
  answers: Iterable<Answer>,
  keyOf: (answer: Answer) => string,
  { what, node }: Operation,
): (key: string) => Answer {
  const byKey = new Map(Array.from(answers, (answer) => [keyOf(answer), answer]));
  return (key) => {
    const answer = byKey.get(key);
    if (answer !== undefined) return answer;
    const from = node ? ` from ${describeNode(node)}` : "";
    throw new KafkaError("MALFORMED_MESSAGE", `${what} has no answer${from} for ${key}.`);
  };
}
