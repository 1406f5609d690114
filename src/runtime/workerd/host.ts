import type { Host } from "../../common/config/host.ts";

function noFiles(): never {
  throw new Error("a Worker has no files. Pass the value itself, from a binding");
}

export const host: Host = {
  // A Worker has `process` and `Buffer` only with the flag nodejs_compat.
  variable: (name) => globalThis.process?.env[name],
  readText: noFiles,
  realPath: noFiles,
  contains: noFiles,
  Buffer: globalThis.Buffer,
};
