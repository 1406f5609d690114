import { expect, test } from "vitest";
import { HANDLERS } from "../../src/testing/apis/index.ts";
import { likeTheTestCluster } from "./cluster.ts";
import { SCENARIOS, transcriptOf } from "./differential/scenarios.ts";

// Two clusters that refuse everything would also answer alike.
test("with its usual seeds, the differential test has each API succeed, but for those of security", async () => {
  const untried = new Set([...HANDLERS.values()].map(({ api }) => api.name).filter((name) => !/Sasl|Acls/.test(name)));
  for (const scenario of Object.values(SCENARIOS)) {
    for (const seed of [0, 1, 2]) {
      const kafka = likeTheTestCluster();
      const transcript = await transcriptOf(scenario, seed, await kafka.listen(), false).finally(() => kafka.close());
      for (const { request, response } of transcript)
        if (!/rrorCode":"(?!NONE")|"disconnected"/.test(JSON.stringify(response)))
          untried.delete(request.split(" ")[0]);
    }
  }
  expect([...untried]).toEqual([]);
});
