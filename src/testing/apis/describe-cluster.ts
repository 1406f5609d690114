import { DescribeCluster } from "../../protocol/apis/describe-cluster.ts";
import { refuse } from "../model/refusal.ts";
import { handle, operationsOn } from "./handler.ts";

const [BROKERS, CONTROLLERS] = [1, 2];

export const describeCluster = handle(DescribeCluster, {
  answer: ({ endpointType, includeFencedBrokers, includeClusterAuthorizedOperations }, { model, attempt, nodeOf }) =>
    attempt(() => {
      if (endpointType !== BROKERS)
        refuse(
          endpointType === CONTROLLERS ? "MISMATCHED_ENDPOINT_TYPE" : "UNSUPPORTED_ENDPOINT_TYPE",
          "This is a broker.",
        );
      const { ids, running } = model.brokers;
      return {
        clusterId: model.clusterId,
        controllerId: running[0],
        brokers: (includeFencedBrokers ? ids : running).map((id) => ({
          ...nodeOf(id),
          brokerId: id,
          isFenced: !running.includes(id),
        })),
        clusterAuthorizedOperations: operationsOn("cluster", includeClusterAuthorizedOperations),
      };
    }),
});
