import { KafkaError } from "../../common/errors.ts";

/** A state, and a table of where each may lead. A move that the table lacks is a bug, and is caught where it happens. */
export class StateMachine<State extends string> {
  readonly #transitions: Readonly<Record<State, readonly State[]>>;
  #state: State;

  constructor(transitions: Readonly<Record<State, readonly NoInfer<State>[]>>, initial: NoInfer<State>) {
    this.#transitions = transitions;
    this.#state = initial;
  }

  is(state: State): boolean {
    return this.#state === state;
  }

  moveTo(state: State): void {
    if (!this.#transitions[this.#state].includes(state)) {
      throw new KafkaError("ILLEGAL_STATE", `A member cannot go from "${this.#state}" to "${state}".`);
    }
    this.#state = state;
  }
}
