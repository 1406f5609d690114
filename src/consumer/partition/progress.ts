/** A place in a partition. */
export interface Position {
  /** The next offset to read. */
  readonly offset: bigint;
  /** The epoch of the batch before it, which lets a new leader say whether that batch survived (KIP-320). */
  readonly leaderEpoch: number | null;
}
