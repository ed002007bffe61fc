/** Which Kafka requests are admin changes, and what the audit log says of them. */
import { BrokerError } from "../../../common/errors";
import type { RequestContext } from "../context";
import { ERROR } from "../errors";
import { startEach } from "../handlers/each";
import type { ApiName, RequestOf, ResponseOf } from "../wire/apis";

interface Result {
  readonly errorCode?: number | undefined;
  readonly errorMessage?: string | null | undefined;
}

interface Entry {
  readonly target: string | null | undefined;
  readonly result: Result | undefined;
  readonly details?: object | undefined;
}

type Entries<Name extends ApiName> = (request: RequestOf<Name>, response: ResponseOf<Name>) => Entry[];

const REFUSALS: readonly number[] = [
  ERROR.TOPIC_AUTHORIZATION_FAILED,
  ERROR.GROUP_AUTHORIZATION_FAILED,
  ERROR.CLUSTER_AUTHORIZATION_FAILED,
];

type Named = { readonly name?: string | null | undefined };

interface Naming {
  readonly topics?: readonly (Named & { readonly topicId?: string })[];
  readonly resources?: NonNullable<Naming["topics"]>;
  readonly names?: readonly string[];
  readonly groupId?: string;
  readonly groupIds?: readonly string[];
  readonly markers?: readonly Required<Pick<Naming, "topics">>[];
}

/** One for each result, with what was asked under its name. */
function entriesOf<Asked extends Named>(
  asked: readonly Asked[],
  results: readonly (Named & Result & { readonly partitions?: readonly Result[] | undefined })[] = [],
): Entry[] {
  const byName = new Map(asked.map(({ name, ...details }) => [name, details]));
  return results.map((each) => ({
    target: each.name,
    result: each.partitions?.find(({ errorCode }) => errorCode) ?? each,
    details: byName.get(each.name),
  }));
}

const configChanges: Entries<"AlterConfigs"> = (request, response) =>
  entriesOf(request.resources, response.resources);

const ACTIONS: { readonly [Name in ApiName]?: string } = {
  CreateTopics: "createTopic",
  CreatePartitions: "updateTopic",
  DeleteTopics: "deleteTopic",
  DeleteRecords: "deleteRecords",
  AlterConfigs: "updateTopic",
  IncrementalAlterConfigs: "updateTopic",
  WriteTxnMarkers: "abortTransaction",
  DeleteGroups: "deleteConsumerGroup",
  OffsetDelete: "deleteOffsets",
};

const ENTRIES: { readonly [Name in ApiName]?: Entries<Name> } = {
  CreateTopics: (request, response) => entriesOf(request.topics, response.topics),
  CreatePartitions: (request, response) => entriesOf(request.topics, response.topics),
  DeleteTopics: (_request, response) => entriesOf([], response.topics),
  DeleteRecords: (request, response) => entriesOf(request.topics, response.topics),
  AlterConfigs: configChanges,
  IncrementalAlterConfigs: configChanges,
  WriteTxnMarkers: (_request, { markers = [] }) => markers.flatMap(({ topics }) => entriesOf([], topics)),
  DeleteGroups: (_request, { results = [] }) => results.map((result) => ({ target: result.groupId, result })),
  OffsetDelete: ({ groupId, topics }, response) => {
    const results = [response, ...(response.topics ?? []).flatMap(({ partitions = [] }) => partitions)];
    return [
      {
        target: groupId,
        result: results.find(({ errorCode }) => errorCode),
        details: { topics },
      },
    ];
  },
};

export const isAudited = (name: ApiName, request: { readonly validateOnly?: boolean }): boolean =>
  name in ENTRIES && !request.validateOnly;

/** The topics or groups that a request names, in whichever field its API has. */
function namesIn(request: Naming): string[] {
  const { topics = [], resources = [], names = [], groupIds = [], markers = [], groupId } = request;
  if (groupId !== undefined) return [groupId];
  const named = [...topics, ...resources, ...markers.flatMap((marker) => marker.topics)];
  return [...names, ...groupIds, ...named.map(({ name, topicId }) => name || topicId || "")];
}

type Serve<Response> = (request: never) => Promise<Response>;

/** `guarded` gives its argument the part of the request that the client may ask. */
export async function audited<Response>(
  name: ApiName,
  request: never,
  context: RequestContext,
  guarded: (serve: Serve<Response>) => Promise<Response>,
  serve: Serve<Response>,
): Promise<Response> {
  const { audit } = context.node.broker.access;
  const origin = { identity: context.connection.identity, address: context.client.address.host };
  const action = ACTIONS[name] as string;
  let intent: string | undefined;
  const response = await guarded(async (allowed) => {
    const names = namesIn(allowed);
    if (names.length > 0) intent = await audit.intend(origin, action, names[0] as string, { names });
    return serve(allowed);
  });
  const entries = ENTRIES[name]?.(request, response as never) ?? [];
  const last = entries.at(-1);
  await startEach(entries, (entry) => {
    const { target = null, result, details } = entry;
    const findings = { details, error: errorOf(result), intent: entry === last ? intent : undefined };
    return audit.note(origin, action, target, findings);
  });
  if (!last) await audit.withdraw(intent);
  return response;
}

function errorOf({ errorCode, errorMessage }: Result = {}): BrokerError | undefined {
  if (!errorCode) return undefined;
  const code = REFUSALS.includes(errorCode) ? "FORBIDDEN" : "OPERATION_REFUSED";
  return new BrokerError(code, errorMessage ?? `Kafka error ${errorCode}`);
}
