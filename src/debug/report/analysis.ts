import { streamEvents } from "../read-capture.ts";
import { summarize } from "../wire/summary.ts";
import { TopicNames } from "../wire/topic-names.ts";
import type { Finding } from "./finding.ts";
import type { Group } from "./group.ts";
import { Groups } from "./groups.ts";
import { Incidents } from "./incidents.ts";
import { Latencies, type Latency } from "./latencies.ts";
import { Listing } from "./listing.ts";
import { Stalls } from "./stalls.ts";

export interface Analysis {
  readonly from: number;
  readonly to: number;
  readonly frames: number;
  readonly clients: Set<string>;
  readonly brokers: Set<string>;
  /** Sorted by severity, and then by time. */
  readonly findings: Finding[];
  /** What the file held that could not be decoded. */
  readonly notices: string[];
  readonly groups: Group[];
  readonly latencies: Latency[];
  readonly listing: Listing;
  /** The error that stopped the reading, if any. The analysis covers the file up to that point. */
  readonly failure?: unknown;
}

const SEVERITIES = ["problem", "warning", "note"];

/** Reads a capture in one pass. It keeps the findings, but not the frames. */
export async function analyse(path: string): Promise<Analysis> {
  const names = new TopicNames();
  const [groups, stalls, incidents] = [new Groups(names), new Stalls(names), new Incidents(names)];
  const [latencies, listing] = [new Latencies(), new Listing(names)];
  const seen = { from: Infinity, to: -Infinity, frames: 0, clients: new Set<string>(), brokers: new Set<string>() };
  const notices: string[] = [];
  let failure: unknown;
  try {
    for await (const events of streamEvents(path)) {
      for (const event of events) {
        if ("notice" in event) {
          notices.push(event.notice);
        } else if ("frame" in event) {
          const { time, clientId, broker } = event.frame;
          seen.frames++;
          [seen.from, seen.to] = [Math.min(seen.from, time), Math.max(seen.to, time)];
          if (clientId) seen.clients.add(clientId);
          seen.brokers.add(broker);
          names.learn(event.frame);
          groups.onFrame(event.frame);
        } else {
          const summary = summarize(event.exchange, names);
          for (const each of [groups, stalls, incidents, latencies, listing]) each.onExchange(event.exchange, summary);
        }
      }
    }
  } catch (error) {
    if (seen.frames === 0) throw error;
    failure = error;
  }
  const findings = [...groups.all, stalls, incidents].flatMap((source) => source.findings());
  findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.time - b.time);
  return { ...seen, findings, notices, groups: groups.all, latencies: latencies.all, listing, failure };
}
