import { DeleteTopics } from "../../protocol/apis/delete-topics.ts";
import { ZERO_UUID } from "../../protocol/types.ts";
import { refuse } from "../model/refusal.ts";
import { handle, repeated } from "./handler.ts";

function topicsOf({ topics, topicNames }: ReturnType<typeof DeleteTopics.request.decode>) {
  return [...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))];
}

const keyOf = ({ name, topicId }: { name: string | null; topicId: string }) => `${topicId} ${name}`;

export const deleteTopics = handle(DeleteTopics, {
  topicsOf,
  answer(request, { model, version, attempt }) {
    const twice = repeated(topicsOf(request).map(keyOf));
    const distinct = new Map(topicsOf(request).map((key) => [keyOf(key), key])).values();
    return {
      responses: [...distinct].map((key) => {
        const remove = () => {
          if (!model.configs.isOn("delete.topic.enable"))
            refuse(version < 3 ? "INVALID_REQUEST" : "TOPIC_DELETION_DISABLED");
          if ((key.name === null) === (key.topicId === ZERO_UUID))
            refuse("INVALID_REQUEST", "Give a topic's name or its id.");
          if (twice.has(keyOf(key))) refuse("INVALID_REQUEST", "Duplicate topic.");
          const topic = model.topics.get(key);
          model.deleteTopic(topic);
          return { name: topic.name, topicId: topic.id };
        };
        return { name: key.name, topicId: key.topicId, ...attempt(remove, { topic: key }) };
      }),
    };
  },
});
