// The rules on what producers leave in the logs. "input" and "output" events are the records as Java read them.

const of = (events, type: string) => events.filter((event) => event.type === type);
const nameOf = ({ partition, offset }) => `offset ${offset} of partition ${partition}`;

/** What was acknowledged is where the producer said. Nothing is there twice, out of order, or without being sent. */
export function badWrites(events): string[] {
  const sends = new Map(of(events, "sent").map(({ value, partition }, turn) => [value, { partition, turn }]));
  const disowned = of(events, "send-failed").filter(({ message }) => message.includes("was not sent"));
  for (const { value } of disowned) sends.delete(value);

  const breaches: string[] = [];
  const places = new Map<string, string>();
  const lastTurns = new Map<number, number>();
  for (const record of of(events, "input")) {
    const { value, partition } = record;
    const send = sends.get(value);
    const found = `"${value}" is at ${nameOf(record)}`;
    if (send?.partition !== partition) breaches.push(`${found}, and was not sent there`);
    else if (places.has(value)) breaches.push(`${found}, and also at ${places.get(value)}`);
    else if (send.turn < lastTurns.get(partition)) breaches.push(`${found}, behind one that was sent later`);
    if (!places.has(value)) places.set(value, nameOf(record));
    lastTurns.set(partition, send?.turn);
  }
  for (const { partition, offset, values } of of(events, "acknowledged")) {
    for (const [at, value] of values.entries()) {
      const reported = nameOf({ partition, offset: offset + at });
      const place = places.get(value) ?? "no offset";
      if (place !== reported) breaches.push(`"${value}" was acknowledged at ${reported}, and is at ${place}`);
    }
  }
  return breaches;
}

/** Every send is acknowledged or times out: no fault of this run is a reason for another error. */
export function unsettled(events): string[] {
  const acknowledged = new Set(of(events, "acknowledged").flatMap(({ values }) => values));
  const failures = new Map(of(events, "send-failed").map((failure) => [failure.value, failure]));
  return of(events, "sent").flatMap(({ value }) => {
    const failure = failures.get(value);
    if (acknowledged.has(value) || failure?.code === "TIMEOUT") return [];
    return [`the send of "${value}" ${failure ? `failed: ${failure.message}` : "never settled"}`];
  });
}

/** Each partition of the output is that of the input, record for record. */
export function badCopies(events): string[] {
  const inputs = new Map(
    of(events, "input").map((input) => [`${input.partition} ${input.offset}:${input.value}`, input]),
  );
  const breaches: string[] = [];
  const copied = new Set();
  const lastOffsets = new Map<number, number>();
  for (const output of of(events, "output")) {
    const input = inputs.get(`${output.partition} ${output.value}`);
    if (!input) breaches.push(`${nameOf(output)} of the output is a copy of no input`);
    else if (copied.has(input)) breaches.push(`${nameOf(input)} was copied again`);
    else if (input.offset < lastOffsets.get(input.partition)) breaches.push(`${nameOf(input)} was copied late`);
    copied.add(input);
    lastOffsets.set(output.partition, input?.offset);
  }
  const missing = [...inputs.values()].filter((input) => !copied.has(input));
  return [...breaches, ...missing.map((input) => `${nameOf(input)} was never copied`)];
}
