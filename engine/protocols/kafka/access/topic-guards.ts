import type { RequestContext } from "../context";
import type { Refusal } from "../errors";
import { targetsOf } from "../handlers/delete-topics";
import { isById, namelessIn } from "../handlers/metadata";
import { UNKNOWN_TOPIC_ID } from "../topic-lookup";
import type { CLUSTER_APIS } from "../wire/families/cluster";
import { type CONFIG_APIS, RESOURCE } from "../wire/families/configs";
import type { TOPIC_APIS } from "../wire/families/topics";
import type { Rights } from "./rights";
import { byPartition, type Guard, type Guards, open, sift, visibleTopics } from "./sift";

type Names = keyof (typeof CLUSTER_APIS & typeof CONFIG_APIS & typeof TOPIC_APIS);

/** The name behind an id. A topic that the client may not know of has none, as if it did not exist. */
function nameOf(topicId: string, { node, rights }: RequestContext): string | undefined {
  const name = node.topicIds.find(topicId)?.name;
  return name !== undefined && rights.allows("describe", "topic", name) ? name : undefined;
}

async function manageEach<Request extends { readonly topics: readonly { readonly name: string }[] }, Result>(
  request: Request,
  { rights }: RequestContext,
  handle: (request: Request) => Promise<{ readonly topics?: readonly Result[] | undefined }>,
): Promise<{ topics: (Result | ({ name: string } & Refusal))[] }> {
  const { allowed, refused } = await sift(request.topics, ({ name }) =>
    rights.refusalOf("manage", "topic", name),
  );
  const { topics = [] } = await handle({ ...request, topics: allowed });
  return { topics: [...topics, ...refused.map(([{ name }, refusal]) => ({ name, ...refusal }))] };
}

interface Resource {
  readonly type: number;
  readonly name: string;
}

async function configsOf<Request extends { readonly resources: readonly Resource[] }, Result>(
  action: "describe" | "manage",
  request: Request,
  rights: Rights,
  handle: (request: Request) => Promise<{ readonly resources?: readonly Result[] | undefined }>,
): Promise<{ resources: (Result | (Resource & Refusal))[] }> {
  const { allowed, refused } = await sift(request.resources, ({ type, name }) =>
    type === RESOURCE.topic ? rights.refusalOf(action, "topic", name) : rights.refusalOfNodes(),
  );
  const { resources = [] } = await handle({ ...request, resources: allowed });
  return {
    resources: [...resources, ...refused.map(([{ type, name }, refusal]) => ({ type, name, ...refusal }))],
  };
}

const metadata: Guard<"Metadata"> = async (request, context, handle) => {
  const { rights, version } = context;
  if (!request.topics || (version === 0 && request.topics.length === 0)) {
    const response = await handle(request);
    return { ...response, topics: await visibleTopics(response.topics, rights) };
  }
  const { allowed, refused } = await sift(request.topics, (topic) => {
    if (isById(topic)) return nameOf(topic.topicId, context) === undefined ? UNKNOWN_TOPIC_ID : undefined;
    return rights.refusalOf("describe", "topic", topic.name ?? "");
  });
  const response = await handle({ ...request, topics: allowed });
  const answered = allowed.length > 0 ? (response.topics ?? []) : [];
  return {
    ...response,
    topics: [
      ...answered,
      ...refused.map(([topic, refusal]) => ({
        ...topic,
        name: topic.name ?? namelessIn(version),
        ...refusal,
      })),
    ],
  };
};

export const TOPIC_GUARDS: Guards<
  Exclude<Names, "FindCoordinator"> | "ListOffsets" | "DeleteRecords" | "OffsetForLeaderEpoch"
> = {
  ApiVersions: open,
  DescribeCluster: open,
  Metadata: metadata,
  ListOffsets: (request, { rights }, handle) => byPartition("describe", request, rights, handle),
  OffsetForLeaderEpoch: (request, { rights }, handle) => byPartition("describe", request, rights, handle),
  DeleteRecords: (request, { rights }, handle) => byPartition("manage", request, rights, handle),
  CreateTopics: manageEach,
  CreatePartitions: manageEach,
  DescribeConfigs: (request, { rights }, handle) => configsOf("describe", request, rights, handle),
  AlterConfigs: (request, { rights }, handle) => configsOf("manage", request, rights, handle),
  IncrementalAlterConfigs: (request, { rights }, handle) => configsOf("manage", request, rights, handle),

  async DeleteTopics(request, context, handle) {
    const { allowed, refused } = await sift(targetsOf(request), (target) => {
      const name = target.name ?? nameOf(target.topicId, context);
      return name === undefined ? UNKNOWN_TOPIC_ID : context.rights.refusalOf("manage", "topic", name);
    });
    const { topics = [] } = await handle({ ...request, topics: allowed, names: [] });
    return { topics: [...topics, ...refused.map(([target, refusal]) => ({ ...target, ...refusal }))] };
  },

  async DescribeLogDirs(request, { rights }, handle) {
    const refusal = rights.refusalOfNodes();
    if (refusal) return refusal;
    const { folders = [] } = await handle(request);
    const narrowed = folders.map(async (folder) => ({
      ...folder,
      topics: await visibleTopics(folder.topics, rights),
    }));
    return { folders: await Promise.all(narrowed) };
  },

  ListPartitionReassignments: async (request, { rights }, handle) => ({
    topics: await visibleTopics((await handle(request)).topics, rights),
  }),
};
