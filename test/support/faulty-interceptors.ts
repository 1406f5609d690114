const fail = () => {
  throw new Error("a bug");
};

/** Every way to get `onSend` or `onProcess` wrong, and a few to get it right. `pause` waits for some time. */
export function wrappers(pause: () => Promise<unknown>) {
  return {
    "passes on": (_, next) => next(),
    "awaits first": (_, next) => pause().then(() => next()),
    "throws before next": fail,
    "throws after next": (_, next) => void next() || fail(),
    "rejects before next": () => pause().then(fail),
    "rejects after next": (_, next) => next().then(fail, fail),
    "never calls next": () => "a result of its own",
    "awaits, and never calls next": () => pause(),
    "calls next twice": (_, next) => Promise.all([next(), next()]),
    "calls next again after a failure": (_, next) => next().catch(() => next()),
    "calls next after it has returned": (_, next) => void pause().then(() => void next()),
    "does not await next": (_, next) => void next(),
    "swallows the failure": (_, next) => next().catch(() => "fine"),
  };
}

export const WRAPPERS = Object.keys(wrappers(async () => {}));
