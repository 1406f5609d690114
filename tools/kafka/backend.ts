import type { Properties } from "./plan.ts";
import type { ToolHome } from "./tools.ts";

/** One Kafka process. */
export interface ClusterNode {
  /** The overrides hold until it next ends. */
  start(overrides?: Properties): Promise<void>;
  /** Resolves once the process is gone. */
  end(signal: "SIGTERM" | "SIGKILL"): Promise<void>;
  freeze(): Promise<void>;
  thaw(): Promise<void>;
  isRunning(): Promise<boolean>;
  log(): Promise<string>;
}

/** A cluster whose processes have been started: all that differs between a container and the local JVM. */
export interface Backend {
  node(id: number): ClusterNode;
  toolHome(): ToolHome;
  /** Safe in any state, and more than once. */
  destroy(): Promise<void>;
}
