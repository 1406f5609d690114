import { classicGroups } from "./classic-groups.ts";
import { consumerGroups } from "./consumer-groups.ts";
import { logs } from "./logs.ts";
import { Session } from "./session.ts";
import { topics } from "./topics.ts";
import { transactions } from "./transactions.ts";

export const SCENARIOS = { topics, logs, transactions, classicGroups, consumerGroups };

export async function transcriptOf(scenario: string, seed: number, address: string, isReal: boolean) {
  const session = new Session(address, isReal, seed);
  try {
    await SCENARIOS[scenario](session);
  } finally {
    session.close();
  }
  return session.transcript;
}
