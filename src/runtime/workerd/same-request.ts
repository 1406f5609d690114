import { KafkaError } from "../../common/errors.ts";

declare const WebSocketPair: new () => { 0: { readyState: number } };

/**
 * A client's sockets and timers end with the request that made them, so in another it would hang. A Worker cannot ask
 * which request it is in, but an object of I/O throws when it is touched from another, or made outside any.
 */
export function sameRequestCheck(): () => void {
  let ioObject: { readyState: number } | undefined;
  return () => {
    try {
      ioObject ??= new WebSocketPair()[0];
      return ioObject.readyState;
    } catch (cause) {
      const message = "In a Worker, a client works within one request. Make one for each request, and close it there.";
      throw new KafkaError("ILLEGAL_STATE", message, { cause });
    }
  };
}
