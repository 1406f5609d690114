import { KafkaError } from "../../common/errors.ts";
import type { Listen } from "../../common/listening.ts";

export const listen: Listen = async () => {
  throw new KafkaError("ILLEGAL_STATE", "A Worker cannot listen on a port. Give its clients `kafka.config` instead.");
};
