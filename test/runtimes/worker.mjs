import { KafkaProducer } from "kafka-wire";
import { outcomeOf } from "./job.mjs";

let kept;

export default {
  async fetch(request) {
    const { settings, topic } = await request.json();
    const failure = ({ code, message }) => ({ code, message });
    if (!topic) return Response.json(await outcomeOf(settings));
    // The mistake of keeping a client from one request to the next.
    kept ??= new KafkaProducer(settings);
    return Response.json(await kept.send({ topic, value: "v" }).then(() => "sent", failure));
  },
};
