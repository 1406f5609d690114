const assert = require("node:assert");
const { test } = require("node:test");
const { roundTrip } = require("./build/orders.js");
const { GOOD_REPORT } = require("./build/report.js");

test("the service works with mock timers", async ({ mock }) => {
  mock.timers.enable({ now: Date.now() });
  assert.deepStrictEqual((await roundTrip()).handled, GOOD_REPORT.handled);
});
