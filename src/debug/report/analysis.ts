import { streamEvents } from "../read-capture.ts";
import { summarize } from "../wire/summary.ts";
import { TopicNames } from "../wire/topic-names.ts";
import { FetchSessions } from "./fetch-sessions.ts";
import { type Finding, SEVERITIES, withoutSymptoms } from "./finding.ts";
import type { Group } from "./group.ts";
import { findingsOf } from "./group-findings.ts";
import { sectionOf } from "./group-lanes.ts";
import { Groups } from "./groups.ts";
import { Incidents } from "./incidents.ts";
import type { Section } from "./lanes.ts";
import { Latencies, type Latency } from "./latencies.ts";
import { Listing } from "./listing.ts";
import { ShareRecords } from "./share-records.ts";
import { Stalls } from "./stalls.ts";
import { Transactions } from "./transactions.ts";

export interface Analysis {
  readonly from: number;
  readonly to: number;
  readonly frames: number;
  /** Client ids, and group members that share one. */
  readonly clients: number;
  readonly brokers: Set<string>;
  /** Sorted by severity, and then by time. */
  readonly findings: Finding[];
  /** What the file held that could not be decoded. */
  readonly notices: string[];
  readonly sections: Section[];
  readonly latencies: Latency[];
  readonly listing: Listing;
  /** The error that stopped the reading, if any. The analysis covers the file up to that point. */
  readonly failure?: unknown;
}

/** Reads a capture in one pass. It keeps the findings, but not the frames. */
export async function analyse(path: string): Promise<Analysis> {
  const names = new TopicNames();
  const [groups, stalls, incidents] = [new Groups(names), new Stalls(), new Incidents(names)];
  const [fetches, shares, transactions] = [
    new FetchSessions(names),
    new ShareRecords(names, groups),
    new Transactions(),
  ];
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
        } else if ("gap" in event) {
          shares.onGap(event.gap.connection);
        } else if ("disconnect" in event) {
          shares.onDisconnect(event.disconnect.connection, event.disconnect.time);
        } else {
          const summary = summarize(event.exchange, names);
          for (const each of [groups, shares, transactions, incidents, latencies, listing])
            each.onExchange(event.exchange, summary);
          const fetched = fetches.read(event.exchange);
          if (fetched) for (const each of [groups, stalls]) each.onFetch(fetched);
        }
      }
    }
  } catch (error) {
    if (seen.frames === 0) throw error;
    failure = error;
  }
  for (const each of [shares, transactions]) each.onEnd(seen.to);
  const findings = withoutSymptoms([
    ...groups.all.flatMap(findingsOf),
    ...[shares, transactions, stalls, incidents].flatMap((source) => source.findings()),
  ]);
  findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.time - b.time);
  const sections = [...groupSections(groups.all, shares), ...transactions.sections];
  const clients = countClients(seen.clients, groups.all);
  return { ...seen, clients, findings, notices, sections, latencies: latencies.all, listing, failure };
}

function groupSections(groups: Group[], shares: ShareRecords): Section[] {
  const sections = groups.map((group) =>
    sectionOf(group, (members) => {
      const bars = [...new Set(members.map(({ id }) => id))].flatMap((id) => shares.barsOf(group.id, id));
      return bars.length > 0 ? [{ name: "↳ its records", bars }] : [];
    }),
  );
  return sections.filter(({ lanes }) => lanes.length > 0);
}

function countClients(clientIds: Set<string>, groups: Group[]): number {
  const usersOf = (id: string) => groups.reduce((most, { clients }) => Math.max(most, clients.get(id)?.length ?? 0), 1);
  return [...clientIds].reduce((sum, id) => sum + usersOf(id), 0);
}
