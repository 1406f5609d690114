export { type Broker, type Cluster, type ClusterInfo, type ClusterOptions, startCluster } from "./cluster.ts";
export { type RunningTool, runTool, startTool, type ToolName, type ToolResult } from "./tools.ts";
