/** Where each family of requests gets its handlers, and its state if it has any. */
import type { Handlers, KafkaNode } from "./context";
import { apiVersions } from "./handlers/api-versions";
import { createTopics } from "./handlers/create-topics";
import { deleteTopics } from "./handlers/delete-topics";
import { fetch } from "./handlers/fetch";
import { findCoordinator } from "./handlers/find-coordinator";
import { initProducerId } from "./handlers/init-producer-id";
import { listOffsets } from "./handlers/list-offsets";
import { metadata } from "./handlers/metadata";
import type { ApiName } from "./wire/apis";

export interface KafkaServices {
  /** Produce has a path of its own through the session. */
  readonly handlers: Handlers<Exclude<ApiName, "Produce">>;
  /** Called once every connection has closed, and before the broker does. */
  close(): Promise<void>;
}

/** Once for a node, whatever its number of listeners. */
export async function startServices(_node: KafkaNode): Promise<KafkaServices> {
  return {
    handlers: {
      ApiVersions: apiVersions,
      Metadata: metadata,
      FindCoordinator: findCoordinator,
      InitProducerId: initProducerId,
      Fetch: fetch,
      ListOffsets: listOffsets,
      CreateTopics: createTopics,
      DeleteTopics: deleteTopics,
    },
    async close() {},
  };
}
