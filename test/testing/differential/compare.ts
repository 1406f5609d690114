import { expect } from "vitest";
import { transcriptOf } from "./scenarios.ts";

export async function expectSameAnswers(scenario, seed: number, realServers: string, ourServers: string) {
  const real = await transcriptOf(scenario, seed, realServers, true);
  const ours = await transcriptOf(scenario, seed, ourServers, false);
  // The first difference is the one to read: the later ones may follow from it.
  for (const [at, exchange] of real.entries())
    expect(ours[at], `exchange ${at}: ${exchange.request}`).toEqual(exchange);
  expect(ours).toHaveLength(real.length);
  expect(real.length).toBeGreaterThan(10);
}
