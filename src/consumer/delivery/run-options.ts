import { checkOptions, invalidArgument } from "../../cluster/arguments.ts";

export function checkRunArguments(
  handler: unknown,
  options: { concurrency?: number; onError?: unknown; signal?: AbortSignal },
): void {
  const { concurrency = Infinity, onError } = checkOptions(options);
  if (typeof handler !== "function") throw invalidArgument("The handler must be a function.");
  if (onError !== undefined && typeof onError !== "function")
    throw invalidArgument('onError must be a function, such as () => "skip".');
  if (!(concurrency >= 1) || concurrency !== Math.floor(concurrency))
    throw invalidArgument("concurrency must be a whole number, 1 or more.");
}
