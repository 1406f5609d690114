import { setTimeout as delay } from "node:timers/promises";
import type { ProxiedCluster } from "../../tools/kafka/proxied.ts";
import type { History } from "./history.mjs";
import { type Members, processesOf } from "./members.ts";
import { FAULT_EVERY_MS, type Fault } from "./plan.ts";

/** Starts the faults one after another, and resolves once all are over. */
export async function inflict(faults: Fault[], cluster: ProxiedCluster, members: Members, history: History) {
  const running: Promise<unknown>[] = [];
  let brokerIsBack: Promise<unknown> = Promise.resolve();
  for (const [at, fault] of faults.entries()) {
    if (at > 0) await delay(FAULT_EVERY_MS);
    if (fault.kind.endsWith("-broker")) await brokerIsBack;
    history.add("fault", fault);
    const over = apply(fault, cluster, members).then(() => history.add("fault-over", fault));
    if (fault.kind.endsWith("-broker")) brokerIsBack = over;
    // Its failure is thrown below, and must not count as unhandled until then.
    over.catch(() => {});
    running.push(over);
  }
  await Promise.all(running);
}

async function apply({ kind, target, forMs }: Fault, { brokers, proxies }: ProxiedCluster, members: Members) {
  const member = String(target);
  const broker = brokers[Number(target) - 1];
  const proxy = proxies[Number(target) - 1];
  async function later(...ends: (() => unknown)[]) {
    await delay(forMs);
    for (const end of ends) await end();
  }

  switch (kind) {
    case "join":
      return members.join(member);
    case "leave":
      return members.leave(member);
    case "kill-member":
      return members.kill(member);
    case "suspend-member":
      members.signal(member, "SIGSTOP");
      return later(() => members.signal(member, "SIGCONT"));
    case "isolate-member":
      return later(...proxies.flatMap((each) => processesOf(member).map((name) => each.silence(name))));
    case "kill-broker":
      return broker.kill().then(() => later(broker.start));
    case "stop-broker":
      return broker.stop().then(() => later(broker.start));
    case "freeze-broker":
      return broker.freeze().then(() => later(broker.thaw));
    case "cut-proxy":
      return proxy.cut();
    case "silence-proxy":
      return later(proxy.silence());
    case "delay-proxy":
      return later(proxy.delay(forMs / 10));
  }
}
