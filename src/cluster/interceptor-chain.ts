import { messageOf } from "../common/errors.ts";
import type { Log } from "../common/log.ts";
import { isThenable } from "../common/results.ts";
import type { Cluster } from "./cluster.ts";
import type { CommitEvent, InterceptedClient, Interceptor, PollEvent } from "./interceptor.ts";

type Hook = keyof Interceptor;

interface Link {
  /** For warnings, such as "interceptors[0].onSend". */
  readonly name: string;
  call(...args: unknown[]): unknown;
}

/** Calls one client's interceptors, and keeps their faults away from its records. */
export class InterceptorChain {
  readonly #interceptors: readonly Interceptor[];
  readonly #client: InterceptedClient;
  readonly #log: Log;
  #isClosed = false;

  constructor(
    { context, metadata }: Pick<Cluster, "context" | "metadata">,
    interceptors: readonly Interceptor[],
    client: Pick<InterceptedClient, "type" | "groupId" | "metrics">,
  ) {
    this.#interceptors = interceptors;
    this.#log = context.log;
    this.#client = {
      ...client,
      clientId: context.settings["client.id"],
      get clusterId() {
        return metadata.clusterId;
      },
    };
  }

  open(): void {
    this.#notify(this.#links("onOpen"));
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#notify(this.#links("onClose"));
  }

  /** A function that tells the interceptors of an event. Undefined if none has this hook. */
  listener(hook: "onPoll"): ((event: PollEvent) => void) | undefined;
  listener(hook: "onCommit"): ((event: CommitEvent) => void) | undefined;
  listener(hook: Hook): ((event: never) => void) | undefined {
    const links = this.#links(hook);
    return links.length > 0 ? (event) => this.#notify(links, event) : undefined;
  }

  /**
   * A function that runs `work` once inside the interceptors, the first outermost. It has the outcome of `work`, and
   * settles after they have. Undefined if none has this hook.
   */
  wrapper<Input, Result>(
    hook: "onSend" | "onProcess",
  ): ((input: Input, work: (input: Input) => Result | PromiseLike<Result>) => Promise<Result>) | undefined {
    const links = this.#links(hook);
    if (links.length === 0) return undefined;
    return (first, work) => {
      const runFrom = async (at: number, input: Input): Promise<Result> => {
        const link = links[at];
        if (!link) return work(input);
        return this.#around(link, input, (changed) => runFrom(at + 1, hook === "onSend" ? changed : input));
      };
      return runFrom(0, first);
    };
  }

  #links(hook: Hook): Link[] {
    return this.#interceptors.flatMap((interceptor, at) => {
      const method = interceptor[hook] as Link["call"] | undefined;
      return method ? [{ name: `interceptors[${at}].${hook}`, call: method.bind(interceptor) }] : [];
    });
  }

  #notify(links: readonly Link[], ...event: unknown[]): void {
    for (const link of links) {
      try {
        const result = link.call(...event, this.#client);
        if (isThenable(result)) result.then(undefined, (error) => this.#warnOfFailure(link, error));
      } catch (error) {
        this.#warnOfFailure(link, error);
      }
    }
  }

  /** Nothing is awaited before `rest` runs, unless the interceptor itself awaits first. */
  async #around<Input, Result>(link: Link, input: Input, rest: (input: Input) => Promise<Result>): Promise<Result> {
    let calls = 0;
    let settle: (outcome: Promise<Result>) => void;
    const outcome = new Promise<Result>((resolve) => {
      settle = resolve;
    });
    // The interceptor need not await it.
    outcome.catch(() => {});
    const next = (changed = input) => {
      if (++calls === 1) settle(rest(changed));
      else this.#warn(link, "called next twice, or after it had returned. The work was not repeated.");
      return outcome;
    };

    try {
      const result = link.call(input, next, this.#client);
      if (isThenable(result)) await result;
      if (calls === 0) this.#warn(link, "did not call next, so it was called for it.");
    } catch (thrown) {
      // Passing on the failure of `next` is no fault of the interceptor.
      if (calls === 0) this.#warnOfFailure(link, thrown);
      else
        outcome.then(
          () => this.#warnOfFailure(link, thrown),
          (error) => error === thrown || this.#warnOfFailure(link, thrown),
        );
    }
    return calls === 0 ? next() : outcome;
  }

  #warnOfFailure(link: Link, error: unknown): void {
    this.#warn(link, `failed, and was ignored: ${messageOf(error)}`);
  }

  #warn({ name }: Link, what: string): void {
    this.#log.warnOngoing(name, `${name} ${what}`);
  }
}
