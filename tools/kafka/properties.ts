import { type BrokerPlan, HOST, type Plan, type Properties } from "./plan.ts";

export const CLUSTER_ID = "a2Fma2Etd2lyZS10ZXN0cw";

/** Short waits and few partitions. A version ignores the keys that it does not know. */
const QUICK: Properties = {
  "group.initial.rebalance.delay.ms": 0,
  "group.min.session.timeout.ms": 1000,
  "group.consumer.heartbeat.interval.ms": 500,
  "group.consumer.min.heartbeat.interval.ms": 500,
  "group.share.heartbeat.interval.ms": 500,
  "group.share.min.heartbeat.interval.ms": 500,
  "group.share.min.record.lock.duration.ms": 1000,
  "share.coordinator.state.topic.num.partitions": 3,
  "share.coordinator.state.topic.min.isr": 1,
  "offsets.topic.num.partitions": 3,
  "transaction.state.log.num.partitions": 3,
  "transaction.state.log.min.isr": 1,
  "log.cleaner.dedupe.buffer.size": 8 << 20,
  // Tests write records with old timestamps, which the default retention would delete under them.
  "log.retention.ms": -1,
};

const QUICK_FAILOVER: Properties = { "broker.session.timeout.ms": 3000, "broker.heartbeat.interval.ms": 500 };

export function brokerProperties(plan: Plan, broker: BrokerPlan, dataDir: string, bindHost = HOST): string {
  const { kind, port: quorumPort } = plan.quorum;
  const listeners = [`PLAINTEXT://${bindHost}:${broker.port}`, `INTERNAL://${HOST}:${broker.internalPort}`];
  if (kind === "combined") listeners.push(`CONTROLLER://${HOST}:${quorumPort}`);
  const more = Object.entries(broker.listeners);
  listeners.push(...more.map(([name, { port }]) => `${name}://${HOST}:${port}`));
  const protocols = more.map(([name, { protocol }]) => `,${name}:${protocol}`).join("");
  const replicas = Math.min(plan.brokers.length, 3);
  return render({
    ...(kind === "zookeeper"
      ? { "broker.id": broker.id, "zookeeper.connect": `${HOST}:${quorumPort}`, "zookeeper.session.timeout.ms": 6000 }
      : kraft(plan, broker.id, kind === "combined" ? "broker,controller" : "broker")),
    listeners: listeners.join(","),
    "advertised.listeners": advertisedListeners(broker),
    "listener.security.protocol.map": `PLAINTEXT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT${protocols}`,
    "inter.broker.listener.name": "INTERNAL",
    "log.dirs": Array.from({ length: broker.logDirs }, (_, at) => (at === 0 ? dataDir : `${dataDir}-${at + 1}`)).join(
      ",",
    ),
    ...(plan.brokers.length > 1 && { "broker.rack": `rack-${broker.id}` }),
    "offsets.topic.replication.factor": replicas,
    "transaction.state.log.replication.factor": replicas,
    "share.coordinator.state.topic.replication.factor": replicas,
    ...QUICK,
    ...plan.overrides,
  });
}

export function advertisedListeners({ advertisedPort, internalPort, listeners }: BrokerPlan): string {
  const more = Object.entries(listeners).map(
    ([name, each]) => `,${name}://localhost:${each.advertisedPort ?? each.port}`,
  );
  return `PLAINTEXT://${HOST}:${advertisedPort},INTERNAL://${HOST}:${internalPort}${more.join("")}`;
}

export function controllerProperties(plan: Plan, node: { id: number; port: number }, dataDir: string): string {
  return render({
    ...kraft(plan, node.id, "controller"),
    // The controller applies some broker settings itself, such as the defaults for new topics, and checks them all.
    ...QUICK,
    ...plan.overrides,
    listeners: `CONTROLLER://${HOST}:${node.port}`,
    "log.dirs": dataDir,
  });
}

export function zookeeperProperties(plan: Plan, dataDir: string): string {
  return render({
    clientPortAddress: HOST,
    clientPort: plan.quorum.port,
    dataDir,
    tickTime: 1000,
    "admin.enableServer": false,
  });
}

function kraft({ quorum, spareController }: Plan, id: number, roles: string): Properties {
  return {
    "node.id": id,
    "process.roles": roles,
    "controller.listener.names": "CONTROLLER",
    ...(spareController
      ? { "controller.quorum.bootstrap.servers": `${HOST}:${quorum.port}` }
      : { "controller.quorum.voters": `${quorum.id}@${HOST}:${quorum.port}` }),
    ...QUICK_FAILOVER,
  };
}

function render(properties: Properties): string {
  return Object.entries(properties)
    .map(([key, value]) => `${key}=${String(value).replaceAll("\\", "\\\\")}\n`)
    .join("");
}
