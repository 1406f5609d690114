import { nameOf } from "../../common/topic-partition.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { type Frame, responseOf } from "./frame.ts";

/** How a message refers to a topic: which of these it has depends on the API and the version. */
interface TopicReference {
  readonly name?: string | null;
  readonly topic?: string;
  readonly topicId?: string;
}

/** Maps topic ids to names. Newer API versions carry only the id, and Metadata responses give the name. */
export class TopicNames {
  readonly #byId = new Map<string, string>();

  learn(frame: Frame): void {
    for (const { name, topicId } of responseOf("Metadata", frame)?.topics ?? []) {
      if (name && topicId !== ZERO_UUID) this.#byId.set(topicId, name);
    }
  }

  ofId(id: string): string | undefined {
    return this.#byId.get(id);
  }

  /** The topic's name, or its id if the capture never gave the name. */
  of({ name, topic, topicId = ZERO_UUID }: TopicReference): string {
    return name || topic || (this.#byId.get(topicId) ?? topicId);
  }

  /** "orders-3", which also serves as a key. */
  ofPartition(topic: TopicReference, partition: number): string {
    return nameOf({ topic: this.of(topic), partition });
  }
}
