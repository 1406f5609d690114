import { brokerError } from "../../cluster/broker-error.ts";
import { KafkaError } from "../../common/errors.ts";
import type { Node } from "../../network/node.ts";
import { DescribeConfigs } from "../../protocol/apis/describe-configs.ts";
import { errorCodes } from "../../protocol/error-codes.ts";
import type { DoctorContext } from "./context.ts";

const RESOURCE_TYPES = { topic: 2, broker: 4 };

/** One numeric setting, asked of one address; or why it cannot be had, which seldom stops a client. */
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
 * The id of the broker that answers at an address, if it will tell. No response that all versions have carries it, but
 * a broker describes only its own settings, and gives its id in refusing those of another.
 */
export async function brokerIdAt(context: DoctorContext, node: Node, guess: number): Promise<number | undefined> {
  const answer = await readNumericConfig(context, node, { type: "broker", name: String(guess) }, "num.partitions");
  if (typeof answer === "number") return guess;
  const id = /Unexpected broker id, expected (\d+)/.exec(answer.message)?.[1];
  return id === undefined ? undefined : Number(id);
}
