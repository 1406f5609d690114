import { allResults } from "../../common/results.ts";
import type { Placement, RecordMetadata } from "./producer-batch.ts";

/**
 * `send` of an array. It creates no promise for a record that joins a batch at once. It is not async, because a
 * suspended function would keep the caller's records alive, and each garbage collection would copy them.
 * Once `expired` resolves, the records that have no outcome yet get its error.
 * With `onePerBatch`, a send that succeeds may leave out the results of all but each batch's first record.
 */
export function sendAll<T>(
  records: readonly T[],
  append: (record: T) => Placement,
  expired?: Promise<unknown>,
  onePerBatch = false,
): Promise<RecordMetadata[]> {
  const { length } = records;
  const places = new Array<Placement>(length);
  const indexes = new Array<number>(length);
  const waits = new Set<Promise<unknown>>();
  let last: Placement | undefined;
  for (let at = 0; at < length; at++) {
    const place = append(records[at] as T);
    const isInBatch = !(place instanceof Promise);
    if (place !== last) waits.add(isInBatch ? place.settled : place.catch(() => {}));
    places[at] = last = place;
    indexes[at] = isInBatch ? place.count - 1 : 0;
  }
  return resultsOf(places, indexes, waits, expired, onePerBatch);
}

async function resultsOf(
  places: Placement[],
  indexes: number[],
  waits: Set<Promise<unknown>>,
  expired: Promise<unknown> | undefined,
  onePerBatch: boolean,
): Promise<RecordMetadata[]> {
  const settled = Promise.all(waits);
  const hasSettled = await (expired ? Promise.race([settled, expired.then(() => false)]) : settled);
  const resultOf = async (place: Placement, at: number) => {
    const outcome = place instanceof Promise ? place : place.settled;
    if (!hasSettled) await unlessExpired(outcome, expired as Promise<unknown>);
    return place instanceof Promise ? place : place.resultOf(indexes[at] as number);
  };
  return (
    (hasSettled && (onePerBatch ? firstResults : resultsAtOnce)(places, indexes)) || allResults(places.map(resultOf))
  );
}

/** Rejects with the value of `expired`, if that comes first. */
export function unlessExpired<T>(outcome: Promise<T>, expired: Promise<unknown>): Promise<T> {
  return Promise.race([outcome, expired.then((error) => Promise.reject(error))]);
}

/** Undefined unless every record joined a batch at once, and was written. */
function resultsAtOnce(places: Placement[], indexes: number[]): RecordMetadata[] | undefined {
  const results = new Array<RecordMetadata>(places.length);
  try {
    for (let at = 0; at < places.length; at++) {
      const place = places[at] as Placement;
      if (place instanceof Promise) return undefined;
      results[at] = place.resultOf(indexes[at] as number);
    }
  } catch {
    return undefined;
  }
  return results;
}

/** Like `resultsAtOnce`, for the first record of each batch. The records of one that was split have outcomes of their own. */
function firstResults(places: Placement[], indexes: number[]): RecordMetadata[] | undefined {
  const firsts = new Map<Placement, number>();
  for (let at = 0; at < places.length; at++) {
    const place = places[at] as Placement;
    if (firsts.has(place)) continue;
    if (place instanceof Promise || place.wasSplit) return undefined;
    firsts.set(place, indexes[at] as number);
  }
  return resultsAtOnce([...firsts.keys()], [...firsts.values()]);
}
