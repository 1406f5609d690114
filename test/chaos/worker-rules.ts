/** A share group promises no order and no owner, so the rules on those leave its records out. */
export const isOfWorker = (event) => "deliveryCount" in event;

/**
 * Once a broker has confirmed that a delivery was accepted or rejected, the record is never delivered again. An earlier
 * delivery may still begin, in a member that was suspended while its lock ran out. Kafka confirms its late
 * acknowledgement too, if the offset is by then below the start offset.
 */
export function deliveredAfterSettling(events): string[] {
  const settled = new Map<string, number>();
  for (const { partition, offset, deliveryCount } of events.flatMap((each) =>
    each.type === "settled" ? each.records : [],
  )) {
    const key = `${partition} ${offset}`;
    if (!settled.has(key)) settled.set(key, deliveryCount);
  }
  return events
    .filter((event) => event.type === "delivered")
    .filter(({ partition, offset, deliveryCount }) => deliveryCount > settled.get(`${partition} ${offset}`))
    .map(({ member, partition, offset }) => `${member} got offset ${offset} of partition ${partition} once too often`);
}

export function workerFigures(events) {
  const of = (type: string) => events.filter((event) => event.type === type);
  const processed = of("processed").filter(isOfWorker);
  return {
    settled: of("settled").flatMap(({ records }) => records).length,
    acknowledgementsFailed: of("unsettled").flatMap(({ records }) => records).length,
    repeats: processed.length - new Set(processed.map(({ partition, offset }) => `${partition} ${offset}`)).size,
    highestDeliveryCount: of("delivered").reduce((most, { deliveryCount }) => Math.max(most, deliveryCount), 0),
  };
}
