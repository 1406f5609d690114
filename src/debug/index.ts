/// <reference lib="esnext.disposable" preserve="true" />
export type { Capture } from "../common/transport.ts";
export { type CaptureOptions, createCapture } from "./capture.ts";
export { type ReadCaptureOptions, readCapture } from "./read-capture.ts";
export { type Replay, type ReplayOptions, startReplay } from "./replay/index.ts";
export type { DebugServer } from "./serve/options.ts";
export { type ProxyOptions, startProxy } from "./serve/proxy.ts";
export type { Frame } from "./wire/frame.ts";
