import { KafkaError } from "../../common/errors.ts";

declare const WebSocketPair: new () => { 0: { readyState: number } };

/**
 * A client's sockets and timers end with the Worker request that created them, so the client would hang in another
 * request. A Worker cannot ask which request is running. But an I/O object throws if it is used from another request or
 * created outside any request, so one serves as the check.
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
