import { platform } from "#platform";
import { Cluster } from "../../cluster/cluster.ts";
import { lookUpTopics } from "../../cluster/lookups.ts";
import { clientSettings } from "../../common/config/client-config.ts";
import { resolveSettings } from "../../common/config/settings.ts";
import { settingText } from "../../common/config/user-config.ts";
import { Context } from "../../common/context.ts";
import { missingTopic } from "../missing-topic.ts";
import { printDiagnostic } from "../stderr.ts";
import type { ProduceOptions } from "./options.ts";

/**
 * Waits for the topic, and returns its number of partitions. On its own, the producer would silently create a mistyped
 * topic, or wait for it again for every record.
 */
export async function awaitTopic({ topic, config }: ProduceOptions, signal: AbortSignal): Promise<number> {
  const context = new Context(resolveSettings(clientSettings, config), platform);
  const [withoutAutoCreate, withAutoCreate] = [new Cluster(context, false), new Cluster(context, true)];
  const call = { timeoutMs: Number(settingText(config, "max.block.ms")), signal };
  try {
    const count = (await lookUpTopics(withoutAutoCreate, topic, call)).get(topic)?.length;
    if (count) return count;
    const { message } = missingTopic(topic, (await lookUpTopics(withoutAutoCreate, null, call)).keys());
    printDiagnostic(
      `${message} Waiting for "${topic}", which the broker creates unless auto.create.topics.enable is off.`,
    );
    const attempt = () =>
      withAutoCreate.metadata.load([topic]).compose(([found]) => {
        if (found?.error) throw found.error;
        return found?.partitions.size ?? 0;
      });
    return await withAutoCreate.calls.run({ ...call, what: `Waiting for topic "${topic}"`, attempt });
  } finally {
    withoutAutoCreate.close();
    withAutoCreate.close();
  }
}
