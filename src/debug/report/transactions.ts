import { counted } from "../../common/text.ts";
import { showDuration, showList, showTime } from "../text/values.ts";
import { producerOf, recordHoldersOf } from "../wire/batches.ts";
import { type Exchange, type Frame, requestOf, responseOf } from "../wire/frame.ts";
import type { Summary } from "../wire/summary.ts";
import { anchorOf, brokerSaid, clientOf, type Finding, folded, symptomOf } from "./finding.ts";
import { type Bar, Bars, type Section } from "./lanes.ts";

/** The requests that begin a transaction, or add to one. */
const WRITES = ["Produce", "AddPartitionsToTxn", "AddOffsetsToTxn", "TxnOffsetCommit"];
/** How brokers of different versions say that a producer's transaction is over. */
const FENCED = ["PRODUCER_FENCED", "INVALID_PRODUCER_EPOCH"];
const ENDED = [...FENCED, "INVALID_TXN_STATE", "TRANSACTION_ABORTABLE"];
/** Assumed if the capture began after InitProducerId. */
const DEFAULT_TIMEOUT_MS = 60_000;
/** Of one transactional id, only the latest producers are followed and get a lane. */
const MAX_PRODUCERS = 50;
/** The most transactional ids that the timeline shows. */
const MAX_SECTIONS = 50;

interface Transaction {
  readonly from: number;
  readonly anchor: string;
  readonly topics: Set<string>;
  records: number;
}

/** One user of a transactional id, from its InitProducerId on. */
interface Producer {
  readonly client: string;
  readonly timeoutMs: number | undefined;
  readonly bars: Bars;
  /** Its producer id and epoch, as "id/epoch". */
  identity: string | undefined;
  open?: Transaction;
  /** The producer that took the transactional id from it. */
  successor?: { client: string; time: number; anchor: string; abandoned: Transaction | undefined };
  /** It has been told that it is fenced or timed out, and has not begun anew. */
  hasFailed?: boolean;
}

/** The outcomes of all transactional ids together, since an application may use very many. */
interface Outcomes {
  /** By cause. */
  readonly failures: Map<string, { findings: Finding[]; names: string[] }>;
  ended: number;
  aborted?: { count: number; time: number; anchor: string; clients: Set<string>; ids: Set<string> };
}

/** Follows the producers and transactions of each transactional id. */
export class Transactions {
  readonly #ids = new Map<string, TransactionalId>();
  readonly #outcomes: Outcomes = { failures: new Map(), ended: 0 };

  onExchange({ request, response }: Exchange, summary: Summary): void {
    const [id] = summary.transactionalIds;
    if (!request?.body || !response?.body || id === undefined) return;
    if (![...WRITES, "InitProducerId", "EndTxn"].includes(request.api)) return;
    const known = this.#ids.get(id) ?? new TransactionalId(id, this.#outcomes);
    this.#ids.set(id, known);
    known.onExchange(request, response, summary);
  }

  onEnd(time: number): void {
    for (const each of this.#ids.values()) each.onEnd(time);
  }

  findings(): Finding[] {
    const { failures, ended, aborted } = this.#outcomes;
    const found = Array.from(failures.values(), ({ findings, names }) => folded(findings, names));
    if (!aborted) return found;
    const { clients, ids, ...rest } = aborted;
    const title = `${showList(clients)} aborted ${rest.count} of the ${counted(ended, "transaction")} that ended`;
    const detail = `That was under the transactional id ${showList(ids)}. A read_committed consumer does not see those records.`;
    return [...found, { ...rest, kind: "transaction-aborted", severity: "note", title, detail }];
  }

  /** Those with a failure come first. */
  get sections(): Section[] {
    const all = Array.from(this.#ids.values(), ({ section }) => section).filter(({ lanes }) => lanes.length > 0);
    const hasFailure = ({ lanes }: Section) => lanes.some(({ bars }) => bars.some(({ kind }) => kind === "failed"));
    return [...all.filter(hasFailure), ...all.filter((each) => !hasFailure(each))].slice(0, MAX_SECTIONS);
  }
}

class TransactionalId {
  readonly #id: string;
  readonly #producers: Producer[] = [];
  readonly #outcomes: Outcomes;
  /** A capture of one broker may have the records of a transaction, and not the coordinator that ends it. */
  #isCoordinatorSeen = false;

  constructor(id: string, outcomes: Outcomes) {
    this.#id = id;
    this.#outcomes = outcomes;
  }

  get section(): Section {
    const lanes = this.#producers.map((producer) => ({ name: this.#nameOf(producer), bars: producer.bars.all }));
    return {
      heading: { name: `transactions ${this.#id}`, bars: [] },
      lanes: lanes.filter(({ bars }) => bars.length > 0),
    };
  }

  onExchange(request: Frame, response: Frame, summary: Summary): void {
    this.#isCoordinatorSeen ||= request.api !== "Produce" && request.api !== "TxnOffsetCommit";
    const init = requestOf("InitProducerId", request);
    const isOk = summary.errors.size === 0;
    if (init && init.producerId < 0n) {
      // With CONCURRENT_TRANSACTIONS, the coordinator has fenced the earlier producer and is still aborting.
      if (isOk || summary.errors.has("CONCURRENT_TRANSACTIONS")) this.#supersede(request);
      if (isOk) this.#add(request, identityOf(responseOf("InitProducerId", response)), init.transactionTimeoutMs);
      return;
    }
    const producer = this.#producerOf(request);
    const error = ENDED.find((name) => summary.errors.has(name));
    if (error) this.#onRefusal(producer, request, error, summary.messages.get(error));
    if (!isOk) return;
    const end = requestOf("EndTxn", request);
    if (end) this.#onEndTxn(producer, request, response.time, end.committed);
    // An existing producer asks for a new epoch to recover, which aborts its transaction.
    else if (init) this.#close(producer, "aborted", "aborted", response.time);
    else {
      producer.open ??= { from: request.time, anchor: anchorOf(request), topics: new Set(), records: 0 };
      producer.open.records += summary.records;
      for (const topic of summary.topics) producer.open.topics.add(topic);
      producer.hasFailed = false;
    }
    producer.identity =
      identityOf(responseOf("InitProducerId", response) ?? responseOf("EndTxn", response)) ?? producer.identity;
  }

  onEnd(time: number): void {
    for (const producer of this.#producers) {
      const { open, successor, client, timeoutMs = DEFAULT_TIMEOUT_MS } = producer;
      if (successor?.abandoned && !producer.hasFailed) {
        this.#report("abandoned", producer, {
          kind: "producer-fenced",
          severity: "warning",
          time: successor.time,
          anchor: successor.anchor,
          title: `A transaction of ${client} was aborted when ${successor.client} took the transactional id ${this.#id}`,
          detail: `It had ${contentsOf(successor.abandoned)}. That is as it should be after a crash or a restart.`,
        });
      }
      if (!open) continue;
      const isLate = this.#isCoordinatorSeen && time - open.from > timeoutMs;
      this.#close(producer, isLate ? "failed" : "open", isLate ? "never ended" : "open", time);
      if (!isLate) continue;
      this.#report("never ended", producer, {
        kind: "transaction-timeout",
        severity: producer.timeoutMs === undefined ? "warning" : "problem",
        time: open.from,
        anchor: open.anchor,
        title: `${client} never ended a transaction of ${this.#id}`,
        detail: `It has ${contentsOf(open)}, and began ${showDuration(time - open.from)} before the capture ends${limitOf(producer)}. Until the coordinator aborts it, read_committed consumers of those partitions wait.`,
      });
    }
  }

  #supersede(request: Frame): void {
    const earlier = this.#producers.findLast(({ successor }) => !successor);
    if (!earlier) return;
    earlier.successor = {
      client: clientOf(request),
      time: request.time,
      anchor: anchorOf(request),
      abandoned: earlier.open,
    };
    this.#close(earlier, "failed", "fenced", request.time);
  }

  /** With no producer of that epoch, the capture began after the producer did, or missed its new epoch. */
  #producerOf(request: Frame): Producer {
    const identity = identityIn(request);
    return (
      this.#producers.findLast((each) => each.identity === identity) ??
      this.#producers.findLast(({ client, successor }) => client === clientOf(request) && !successor) ??
      this.#add(request, identity, undefined)
    );
  }

  #add(request: Frame, identity: string | undefined, timeoutMs: number | undefined): Producer {
    const producer = { client: clientOf(request), identity, timeoutMs, bars: new Bars() };
    if (this.#producers.push(producer) > MAX_PRODUCERS) this.#producers.shift();
    return producer;
  }

  #onEndTxn(producer: Producer, request: Frame, time: number, isCommit: boolean): void {
    if (producer.hasFailed && !producer.open) return;
    this.#outcomes.ended++;
    producer.open ??= { from: request.time, anchor: anchorOf(request), topics: new Set(), records: 0 };
    const kind = isCommit ? "committed" : "aborted";
    this.#close(producer, kind, kind, time);
    if (isCommit) return;
    this.#outcomes.aborted ??= {
      count: 0,
      time: request.time,
      anchor: anchorOf(request),
      clients: new Set(),
      ids: new Set(),
    };
    const { aborted } = this.#outcomes;
    aborted.count++;
    aborted.clients.add(producer.client);
    aborted.ids.add(this.#id);
  }

  #onRefusal(producer: Producer, request: Frame, error: string, message: string | undefined): void {
    if (producer.hasFailed) return;
    const { client, open, successor, timeoutMs = DEFAULT_TIMEOUT_MS } = producer;
    const lost = successor?.abandoned ?? open;
    const isLate = !successor && open !== undefined && request.time - open.from >= timeoutMs;
    if (!successor && !isLate && !FENCED.includes(error)) return;
    producer.hasFailed = true;
    this.#close(producer, "failed", isLate ? "timed out" : "fenced", request.time);
    const aborted = lost ? `, and its transaction of ${contentsOf(lost)} was aborted` : "";
    const outcome = `Its ${request.api} got ${error}${aborted}.${brokerSaid(message)}`;
    const explains = ENDED.flatMap((name) => [symptomOf(this.#id, name), symptomOf(this.#id, `commit ${name}`)]);
    const common = { severity: "problem", time: request.time, anchor: anchorOf(request), explains } as const;
    if (isLate) {
      this.#report("timed out", producer, {
        ...common,
        kind: "transaction-timeout",
        title: `A transaction of ${client} timed out, under the transactional id ${this.#id}`,
        detail: `It had been open for ${showDuration(request.time - open.from)}${limitOf(producer)}. ${outcome} Commit sooner, or raise transaction.timeout.ms.`,
      });
      return;
    }
    const rival = successor?.client === client ? "Another producer with the same client id" : successor?.client;
    const cause = successor
      ? `${rival} took that id at ${showTime(successor.time)}.`
      : "A producer outside this capture took that id, or a transaction timed out.";
    this.#report(successor ? "fenced" : "fenced from outside", producer, {
      ...common,
      kind: "producer-fenced",
      title: `${client} was fenced from the transactional id ${this.#id}`,
      detail: `${cause} ${outcome} Give each running producer its own transactional.id.`,
    });
  }

  #close(producer: Producer, kind: Bar["kind"], word: string, time: number): void {
    const { open } = producer;
    if (open) producer.bars.add({ kind, from: open.from, to: time, label: `${word} · ${contentsOf(open)}` });
    producer.open = undefined;
  }

  #report(cause: string, { client }: Producer, finding: Omit<Finding, "count">): void {
    const alike = this.#outcomes.failures.get(cause) ?? { findings: [], names: [] };
    this.#outcomes.failures.set(cause, alike);
    alike.findings.push({ ...finding, count: 1 });
    alike.names.push(client);
  }

  #nameOf(producer: Producer): string {
    const namesakes = this.#producers.filter(({ client }) => client === producer.client);
    return producer.client + (namesakes.length > 1 ? ` (${namesakes.indexOf(producer) + 1})` : "");
  }
}

function contentsOf({ records, topics }: Transaction): string {
  return counted(records, "record") + (topics.size > 0 ? ` in ${showList(topics)}` : "");
}

function limitOf({ timeoutMs }: Producer): string {
  return timeoutMs === undefined ? "" : `, and transaction.timeout.ms is ${showDuration(timeoutMs)}`;
}

function identityOf(holder: { producerId: bigint; producerEpoch: number } | undefined): string | undefined {
  return holder && holder.producerId >= 0n ? `${holder.producerId}/${holder.producerEpoch}` : undefined;
}

function identityIn(request: Frame): string | undefined {
  if (request.api === "Produce") return identityOf(producerOf(recordHoldersOf(request)[0]?.records));
  const added = requestOf("AddPartitionsToTxn", request);
  if (added)
    return identityOf({ producerId: added.v3AndBelowProducerId, producerEpoch: added.v3AndBelowProducerEpoch });
  return identityOf(request.body as { producerId: bigint; producerEpoch: number });
}
