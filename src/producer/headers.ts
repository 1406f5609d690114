import { invalidArgument } from "../cluster/arguments.ts";
import type { KafkaError } from "../common/errors.ts";
import type { ProducerHeader } from "./serializers.ts";

type HeaderValue = ProducerHeader["value"];

/** In order. In the form of an object, an array repeats its name, and undefined leaves it out. */
export type ProducerHeaders =
  readonly ProducerHeader[] | { readonly [name: string]: HeaderValue | readonly HeaderValue[] | undefined };

/** The items are checked later, when they are encoded. */
export function areHeaders(headers: ProducerHeaders): boolean {
  if (Array.isArray(headers)) return true;
  // The entries of a Map, a fetch Headers or a promise are not fields, so they would be dropped.
  if (Object.prototype.toString.call(headers) !== "[object Object]" || Symbol.iterator in headers) return false;
  // One header that was meant to be in an array.
  return !("key" in headers && "value" in headers && Object.keys(headers).length === 2);
}

export function headerList(headers: ProducerHeaders, topic: string): readonly ProducerHeader[] {
  if (Array.isArray(headers)) return headers;
  if (!areHeaders(headers)) throw badHeaders(topic);
  // This runs for every record, and `flatMap` would take longer than all the rest of a send.
  const list: ProducerHeader[] = [];
  for (const key of Object.keys(headers)) {
    const given = (headers as Exclude<ProducerHeaders, readonly unknown[]>)[key];
    if (Array.isArray(given)) for (const value of given) list.push({ key, value });
    else if (given !== undefined) list.push({ key, value: given as HeaderValue });
  }
  return list;
}

export function badHeaders(topic: string): KafkaError {
  return invalidArgument(
    `The headers of a record for topic "${topic}" must be an array of { key, value }, even for one header, ` +
      "or a plain object { name: value }.",
  );
}
