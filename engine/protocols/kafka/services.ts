/** Where each family of requests gets its handlers, and its state if it has any. */
import { alterConfigs, describeConfigs, incrementalAlterConfigs } from "./configs/handlers";
import type { Handlers, KafkaNode } from "./context";
import { fetch } from "./fetch/fetch";
import { GroupCoordinator } from "./groups/coordinator";
import { groupHandlers } from "./groups/handlers";
import { apiVersions } from "./handlers/api-versions";
import { createPartitions } from "./handlers/create-partitions";
import { createTopics } from "./handlers/create-topics";
import { deleteRecords } from "./handlers/delete-records";
import { deleteTopics } from "./handlers/delete-topics";
import { describeCluster, describeLogDirs, listPartitionReassignments } from "./handlers/describe-cluster";
import { findCoordinator, KEY_TYPE } from "./handlers/find-coordinator";
import { listOffsets } from "./handlers/list-offsets";
import { metadata } from "./handlers/metadata";
import { offsetForLeaderEpoch } from "./handlers/offset-for-leader-epoch";
import { TransactionCoordinator } from "./transactions/coordinator";
import { transactionHandlers } from "./transactions/handlers";
import type { ApiName } from "./wire/apis";

export interface KafkaServices {
  /** Produce has a path of its own through the session. */
  readonly handlers: Handlers<Exclude<ApiName, "Produce">>;
  readonly groups: GroupCoordinator;
  readonly transactions: TransactionCoordinator;
  /** Called once every connection has closed, and before the broker does. */
  close(): Promise<void>;
}

/** Once for a node, whatever its number of listeners. */
export async function startServices(node: KafkaNode): Promise<KafkaServices> {
  const groups = new GroupCoordinator(node.broker, node.logger);
  const transactions = new TransactionCoordinator(node.broker, groups, node.logger);
  return {
    groups,
    transactions,
    handlers: {
      ApiVersions: apiVersions,
      SaslHandshake: (request, { login, version }) => login.handshake(request, version),
      SaslAuthenticate: (request, { login }) => login.authenticate(request),
      Metadata: metadata,
      FindCoordinator: findCoordinator({
        [KEY_TYPE.group]: groups.table,
        [KEY_TYPE.transaction]: transactions.table,
      }),
      Fetch: fetch,
      ListOffsets: listOffsets,
      CreateTopics: createTopics,
      DeleteTopics: deleteTopics,
      CreatePartitions: createPartitions,
      DeleteRecords: deleteRecords,
      OffsetForLeaderEpoch: offsetForLeaderEpoch,
      DescribeConfigs: describeConfigs,
      AlterConfigs: alterConfigs,
      IncrementalAlterConfigs: incrementalAlterConfigs,
      DescribeCluster: describeCluster,
      DescribeLogDirs: describeLogDirs,
      ListPartitionReassignments: listPartitionReassignments,
      ...groupHandlers(groups),
      ...transactionHandlers(transactions, groups),
    },
    close: () => transactions.close().then(() => groups.close()),
  };
}
