import { ApiVersions } from "./api-versions.ts";
import { ConsumerGroupHeartbeat } from "./consumer-group-heartbeat.ts";
import { Fetch } from "./fetch.ts";
import { FindCoordinator } from "./find-coordinator.ts";
import { Heartbeat } from "./heartbeat.ts";
import { JoinGroup } from "./join-group.ts";
import { LeaveGroup } from "./leave-group.ts";
import { ListOffsets } from "./list-offsets.ts";
import { Metadata } from "./metadata.ts";
import { OffsetCommit } from "./offset-commit.ts";
import { OffsetFetch } from "./offset-fetch.ts";
import { OffsetForLeaderEpoch } from "./offset-for-leader-epoch.ts";
import { Produce } from "./produce.ts";
import { SyncGroup } from "./sync-group.ts";

/** Every API that has a codec, by name, in the order of their keys. */
export const apis = {
  Produce,
  Fetch,
  ListOffsets,
  Metadata,
  OffsetCommit,
  OffsetFetch,
  FindCoordinator,
  JoinGroup,
  Heartbeat,
  LeaveGroup,
  SyncGroup,
  ApiVersions,
  OffsetForLeaderEpoch,
  ConsumerGroupHeartbeat,
};
