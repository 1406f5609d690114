/// <reference lib="esnext.disposable" preserve="true" />
export type { ClientConfig } from "../common/config/client-config.ts";
export type { Transport, TransportListener, TransportSocket } from "../common/transport.ts";
export { NetworkClient, type SendOptions } from "./network-client.ts";
export type { Node } from "./node.ts";
export { RequestFuture, type RequestFutureAdapter, type RequestFutureListener } from "./request-future.ts";
