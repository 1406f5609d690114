// For `node --import`: makes tools/kafka find no Docker engine, whatever this machine has.
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  if (specifier !== "./container.ts") return next(specifier, context);
  return { url: "data:text/javascript,export const dockerAnswers = () => false", shortCircuit: true };
}
