import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { RequestFuture } from "../../src/network/index.ts";
import { SEEDED } from "../support/properties.ts";

const stateOf = (future) => [future.isDone(), future.succeeded(), future.failed()];

test("a future is pending, then has its value or its error, once", () => {
  const [good, bad] = [new RequestFuture(), new RequestFuture()];
  expect(stateOf(good)).toEqual([false, false, false]);
  expect(() => good.value()).toThrow("has not succeeded");

  const error = new Error("no");
  good.complete(undefined);
  bad.raise(error);
  expect([...stateOf(good), good.value()]).toEqual([true, true, false, undefined]);
  expect([...stateOf(bad), bad.exception()]).toEqual([true, false, true, error]);
  expect(() => good.exception()).toThrow("has not failed");
  expect(() => good.raise(error)).toThrow("already done");
  expect(() => bad.complete(1)).toThrow("already done");
});

test("listeners run in order at the moment it settles, and at once after that", () => {
  const future = new RequestFuture();
  const calls = [];
  for (const name of ["a", "b"])
    future.addListener({ onSuccess: (value) => calls.push(name + value), onFailure: () => calls.push("?") });
  future.complete(1);
  future.addListener({ onSuccess: (value) => calls.push(`c${value}`) });
  expect(calls).toEqual(["a1", "b1", "c1"]);
});

test("a listener that throws is reported, and does not stop the others", () => {
  const report = vi.spyOn(globalThis, "queueMicrotask").mockImplementation(() => {});
  const future = new RequestFuture();
  const second = vi.fn();
  future.addListener({ onSuccess: () => JSON.parse("{") });
  future.addListener({ onSuccess: second });
  future.complete(1);
  const [[rethrow]] = report.mock.calls;
  report.mockRestore();
  expect(second).toHaveBeenCalledWith(1);
  expect(rethrow).toThrow(SyntaxError);
});

test("compose takes Java's adapter, and chain passes the outcome on", () => {
  const [first, last] = [new RequestFuture<number>(), new RequestFuture()];
  first.compose({ onSuccess: (value, future) => future.complete(value + 1) }).chain(last);
  first.complete(1);
  expect(last.value()).toBe(2);

  const failed = RequestFuture.failure("why");
  expect(failed.compose({ onSuccess() {} }).exception()).toBe("why");
  expect(failed.compose({ onSuccess() {}, onFailure: (error, future) => future.complete(`${error}?`) }).value()).toBe(
    "why?",
  );
});

test("any chain ends as the same chain of promises does, with no wait", async () => {
  const step = fc.constantFrom("value", "throw", "future", "failed future");
  const steps = fc.array(fc.record({ onSuccess: step, onFailure: fc.option(step, { nil: undefined }) }), {
    maxLength: 6,
  });
  const act = (kind) =>
    kind &&
    ((input) => {
      const next = `${input} ${kind}`;
      if (kind === "throw") throw next;
      if (kind === "value") return next;
      return kind === "future" ? RequestFuture.success(next) : RequestFuture.failure(next);
    });
  await fc.assert(
    fc.asyncProperty(fc.boolean(), steps, async (succeeds, chain) => {
      const source = new RequestFuture();
      const future = chain.reduce((last, each) => last.compose(act(each.onSuccess), act(each.onFailure)), source);
      const promise = chain.reduce(
        (last, each) => last.then(act(each.onSuccess), act(each.onFailure)),
        Promise.resolve(source),
      );
      if (succeeds) source.complete("start");
      else source.raise("start");
      expect(future.isDone()).toBe(true);
      const [ours, theirs] = await Promise.allSettled([future, promise]);
      expect(ours).toEqual(theirs);
    }),
    SEEDED,
  );
});
