import { afterEach, expect, test, vi } from "vitest";
import { Consumer } from "../../../src/consumer/consumer.ts";
import { THEMES } from "./themes.ts";
import { type LoadRule, Trial } from "./trial.ts";

afterEach(() => vi.restoreAllMocks());

/** Replaces a public method of the consumer. `fault` gets the real one, and the arguments. */
function plant(method: string, fault: (real, ...args) => unknown) {
  const real = Consumer.prototype[method];
  vi.spyOn(Consumer.prototype, method as "poll").mockImplementation(function (...args) {
    return fault((...given) => real.apply(this, given), ...args) as never;
  });
}

const changeMetrics = (change: (metrics) => object) => plant("metrics", (real) => ({ ...real(), ...change(real()) }));

const FAULTS: [fault: string, rule: LoadRule, theme: string, plant: () => void][] = [
  ["a resume that does nothing", "a free handler gets records", "backpressure", () => plant("resume", () => {})],
  ["a pause that does nothing", "a paused partition gives nothing", "backpressure", () => plant("pause", () => {})],
  [
    "half a megabyte too much",
    "memory stays within the budget",
    "a budget held by others",
    () => changeMetrics(({ bufferedBytes }) => ({ bufferedBytes: bufferedBytes + 512 * 1024 })),
  ],
  [
    "a lag that is always 0",
    "reported lag is true",
    "a budget held by others",
    () => changeMetrics(({ partitions }) => ({ partitions: partitions.map((each) => ({ ...each, lag: 0 })) })),
  ],
  [
    "one value for every record",
    "a record has its own value",
    "slow beside fast",
    () => {
      const value = new Uint8Array(10);
      plant("run", (run, handler, options) => run((record) => handler({ ...record, value }), options));
    },
  ],
];

test.each(FAULTS)('%s breaks the rule "%s"', async (_, rule, theme, plantFault) => {
  plantFault();
  let isBroken = false;
  for (let seed = THEMES.findIndex(([name]) => name === theme); seed < 100 && !isBroken; seed += THEMES.length)
    isBroken = (await new Trial(seed).play()).hasBroken(rule);
  expect(isBroken).toBe(true);
});
