import { KafkaError } from "../common/errors.ts";

/** A state, and a table of the states that may follow each. A move that the table lacks is a bug, and throws. */
export class StateMachine<State extends string> {
  readonly #transitions: Readonly<Record<State, readonly State[]>>;
  #state: State;

  constructor(transitions: Readonly<Record<State, readonly NoInfer<State>[]>>, initial: NoInfer<State>) {
    this.#transitions = transitions;
    this.#state = initial;
  }

  get current(): State {
    return this.#state;
  }

  is(state: State): boolean {
    return this.#state === state;
  }

  moveTo(state: State): void {
    if (!this.#transitions[this.#state].includes(state)) {
      throw new KafkaError("ILLEGAL_STATE", `The consumer cannot go from "${this.#state}" to "${state}".`);
    }
    this.#state = state;
  }
}
