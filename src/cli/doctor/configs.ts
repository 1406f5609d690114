import { brokerError } from "../../cluster/broker-error.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Node } from "../../network/node.ts";
import { DescribeConfigs } from "../../protocol/apis/describe-configs.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { DoctorContext } from "./context.ts";

const RESOURCE_TYPES = { topic: 2, broker: 4 };

/**
 * Reads one numeric config from one broker. An error is returned and not thrown, because clients rarely need configs.
 */
export async function readNumericConfig(
  { cluster }: DoctorContext,
  node: Node,
  resource: { type: keyof typeof RESOURCE_TYPES; name: string },
  key: string,
): Promise<number | KafkaError> {
  const resources = [
    { resourceType: RESOURCE_TYPES[resource.type], resourceName: resource.name, configurationKeys: [key] },
  ];
  try {
    const [result] = (await cluster.network.send(node, DescribeConfigs, { resources })).results;
    if (result && result.errorCode !== errorCodes.NONE) {
      return brokerError(result.errorCode, { what: DescribeConfigs.name, node, detail: result.errorMessage });
    }
    const value = result?.configs.find(({ name }) => name === key)?.value ?? "";
    return /^-?\d+$/.test(value) ? Number(value) : new KafkaError("INVALID_CONFIG", `The broker gives no ${key}.`);
  } catch (error) {
    if (!(error instanceof KafkaError)) throw error;
    return error;
  }
}

/**
 * The id of the broker at an address, or undefined if it does not say. No response carries the id in all versions. But
 * a broker describes only its own configs, and its error for another broker's configs includes its own id.
 */
export async function brokerIdAt(context: DoctorContext, node: Node, guess: number): Promise<number | undefined> {
  const answer = await readNumericConfig(context, node, { type: "broker", name: String(guess) }, "num.partitions");
  if (typeof answer === "number") return guess;
  const id = /Unexpected broker id, expected (\d+)/.exec(answer.message)?.[1];
  return id === undefined ? undefined : Number(id);
}
