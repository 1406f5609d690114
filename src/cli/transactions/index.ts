import { nameOf } from "../../common/topic-partition.ts";
import { required } from "../flag-rules.ts";
import { parseInt32, parseInteger } from "../flags.ts";
import { partitionOf, placementsOf } from "../partitions.ts";
import { tabbedTable } from "../table.ts";
import { defineTool } from "../tool.ts";
import { ACTIONS_BY_FLAG, FLAGS, FOOTER } from "./flags.ts";
import { abort, findHanging } from "./hanging.ts";

export const transactions = defineTool({
  usage: "transactions --bootstrap-server <host:port> <action> [flags]",
  flags: FLAGS,
  operands: 1,
  actionsByFlag: ACTIONS_BY_FLAG,
  footer: FOOTER,
  actions: {
    async list(admin, flags, report) {
      const duration = parseInteger("--duration-filter", flags["duration-filter"] ?? "-1");
      const rows = await admin.listTransactions({
        minDurationMs: duration < 0 ? undefined : duration,
        transactionalIdPattern: flags["transactional-id-pattern"] || undefined,
      });
      await report.print(rows, () =>
        tabbedTable(
          [
            ["TransactionalId", (row) => row.transactionalId],
            ["Coordinator", (row) => row.coordinator.id],
            ["ProducerId", (row) => row.producerId],
            ["TransactionState", (row) => row.state],
          ],
          rows,
        ),
      );
    },

    async describe(admin, flags, report) {
      const rows = (await admin.describeTransactions([required(flags, "transactional-id", "describe")])).map((row) => ({
        ...row,
        transactionDurationMs: row.transactionStartTimeMs === null ? null : Date.now() - row.transactionStartTimeMs,
      }));
      await report.print(rows, () =>
        tabbedTable(
          [
            ["CoordinatorId", (row) => row.coordinator.id],
            ["TransactionalId", (row) => row.transactionalId],
            ["ProducerId", (row) => row.producerId],
            ["ProducerEpoch", (row) => row.producerEpoch],
            ["TransactionState", (row) => row.state],
            ["TransactionTimeoutMs", (row) => row.transactionTimeoutMs],
            ["CurrentTransactionStartTimeMs", (row) => row.transactionStartTimeMs ?? "None"],
            ["TransactionDurationMs", (row) => row.transactionDurationMs ?? "None"],
            ["TopicPartitions", (row) => row.partitions.map(nameOf).join(",")],
          ],
          rows,
        ),
      );
    },

    async "describe-producers"(admin, flags, report) {
      const partition = partitionOf(flags, "describe-producers");
      const brokerId = flags["broker-id"] === undefined ? undefined : parseInt32("--broker-id", flags["broker-id"], 0);
      await placementsOf(admin, [partition]);
      const described = await admin.describeProducers([partition], { brokerId });
      const rows = described.flatMap((each) => each.activeProducers.map((state) => ({ ...partition, ...state })));
      await report.print(rows, () =>
        tabbedTable(
          [
            ["ProducerId", (row) => row.producerId],
            ["ProducerEpoch", (row) => row.producerEpoch],
            ["LatestCoordinatorEpoch", (row) => row.coordinatorEpoch ?? -1],
            ["LastSequence", (row) => row.lastSequence],
            ["LastTimestamp", (row) => row.lastTimestamp],
            ["CurrentTransactionStartOffset", (row) => row.currentTransactionStartOffset ?? "None"],
          ],
          rows,
        ),
      );
    },

    "find-hanging": findHanging,
    abort,

    async forceTerminateTransaction(admin, flags, report) {
      const transactionalId = required(flags, "transactional-id", "forceTerminateTransaction");
      // Terminating a mistyped id would create that id, and succeed.
      await admin.describeTransactions([transactionalId]);
      await admin.forceTerminateTransaction(transactionalId);
      await report.print([{ transactionalId, terminated: true }]);
    },
  },
});
