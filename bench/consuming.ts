import { type Admin, uniqueName } from "../test/support/admin.ts";
import { CONSUMERS } from "./clients.ts";
import { type RaceOptions, race, runLap, standingOf } from "./race.ts";
import { printTarget, whole } from "./report.ts";
import { fill, WORKLOADS, type Workload } from "./workloads.ts";

/** Fills a topic, and has the consumers read it in turn. */
export async function raceConsumers(workload: Workload, admin: Admin, options: RaceOptions): Promise<void> {
  console.error(`Writing ${whole(workload.records)} records of ${workload.title}`);
  const topic = await admin.createTopic({ partitions: 6 });
  await fill(options.cluster, topic, workload);
  // The first group of a cluster has to wait for __consumer_offsets, which not every client does gracefully.
  await admin.coordinatorOf(topic);
  const clients = options.clients.filter(({ lacks }) => !lacks?.includes(workload.codec));
  const standings = await race(workload.title, clients, options.rounds, (client) =>
    runLap(client, { ...workload, topic, group: uniqueName("bench") }, options),
  );
  await admin.deleteTopic(topic);

  const poll = standingOf(CONSUMERS.poll, CONSUMERS, standings);
  if (workload !== WORKLOADS["100B"] || !poll) return;
  printTarget(
    "`poll` at twice the fastest peer, in under 200 MB",
    `${poll.lead.toFixed(2)}x in ${whole(poll.megabytes)} MB`,
    poll.lead >= 2 && poll.megabytes < 200,
  );
}
