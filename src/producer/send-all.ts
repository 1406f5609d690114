import { allResults } from "../common/results.ts";
import type { ProducerRecord } from "./encoder.ts";
import type { ProducerBatch, RecordMetadata } from "./producer-batch.ts";
import type { ProducerCore } from "./producer-core.ts";

/** Where each record went: into a batch, at an index; or, if it had to wait or has failed, to a promise of its own. */
type Place = ProducerBatch | Promise<RecordMetadata>;

/**
 * `send` of an array. It makes no promise for a record that joins a batch at once, and reads the clock once. It is not
 * async, because a waiting function would keep the caller's records alive, for every collection to copy.
 */
export function sendAll(
  core: ProducerCore,
  records: readonly ProducerRecord<unknown, unknown>[],
): Promise<RecordMetadata[]> {
  const { length } = records;
  const places = new Array<Place>(length);
  const indexes = new Array<number>(length);
  const waits = new Set<Promise<unknown>>();
  const wallTime = core.cluster.context.clock.wallTime();
  let last: Place | undefined;
  for (let at = 0; at < length; at++) {
    const place = core.place(records[at] as ProducerRecord<unknown, unknown>, wallTime);
    const isInBatch = !(place instanceof Promise);
    if (place !== last) waits.add(isInBatch ? place.settled : place.catch(() => {}));
    places[at] = last = place;
    indexes[at] = isInBatch ? place.count - 1 : 0;
  }
  return resultsOf(places, indexes, waits);
}

async function resultsOf(places: Place[], indexes: number[], waits: Set<Promise<unknown>>): Promise<RecordMetadata[]> {
  await Promise.all(waits);
  const resultOf = async (place: Place, at: number) =>
    place instanceof Promise ? place : place.resultOf(indexes[at] as number);
  return resultsAtOnce(places, indexes) ?? allResults(places.map(resultOf));
}

/** Undefined unless every record joined a batch at once, and was written. */
function resultsAtOnce(places: Place[], indexes: number[]): RecordMetadata[] | undefined {
  const results = new Array<RecordMetadata>(places.length);
  try {
    for (let at = 0; at < places.length; at++) {
      const place = places[at] as Place;
      if (place instanceof Promise) return undefined;
      results[at] = place.resultOf(indexes[at] as number);
    }
  } catch {
    return undefined;
  }
  return results;
}
