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
  readonly action: string;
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

/** One for each result, with what was asked under its name. */
function entriesOf<Asked extends Named>(
  action: string,
  asked: readonly Asked[],
  results: readonly (Named & Result & { readonly partitions?: readonly Result[] | undefined })[] = [],
): Entry[] {
  const byName = new Map(asked.map(({ name, ...details }) => [name, details]));
  return results.map((each) => ({
    action,
    target: each.name,
    result: each.partitions?.find(({ errorCode }) => errorCode) ?? each,
    details: byName.get(each.name),
  }));
}

const configChanges: Entries<"AlterConfigs"> = (request, response) =>
  entriesOf("updateTopic", request.resources, response.resources);

const ENTRIES: { readonly [Name in ApiName]?: Entries<Name> } = {
  CreateTopics: (request, response) => entriesOf("createTopic", request.topics, response.topics),
  CreatePartitions: (request, response) => entriesOf("updateTopic", request.topics, response.topics),
  DeleteTopics: (_request, response) => entriesOf("deleteTopic", [], response.topics),
  DeleteRecords: (request, response) => entriesOf("deleteRecords", request.topics, response.topics),
  AlterConfigs: configChanges,
  IncrementalAlterConfigs: configChanges,
  WriteTxnMarkers: (_request, { markers = [] }) =>
    markers.flatMap(({ topics }) => entriesOf("abortTransaction", [], topics)),
  DeleteGroups: (_request, { results = [] }) =>
    results.map((result) => ({ action: "deleteConsumerGroup", target: result.groupId, result })),
  OffsetDelete: ({ groupId, topics }, response) => {
    const results = [response, ...(response.topics ?? []).flatMap(({ partitions = [] }) => partitions)];
    return [
      {
        action: "deleteOffsets",
        target: groupId,
        result: results.find(({ errorCode }) => errorCode),
        details: { topics },
      },
    ];
  },
};

export const isAudited = (name: ApiName, request: { readonly validateOnly?: boolean }): boolean =>
  name in ENTRIES && !request.validateOnly;

export async function audit(
  name: ApiName,
  request: never,
  response: never,
  context: RequestContext,
): Promise<void> {
  const origin = { identity: context.connection.identity, address: context.client.address.host };
  await startEach(ENTRIES[name]?.(request, response) ?? [], ({ action, target = null, result, details }) =>
    context.node.broker.access.audit.note(origin, action, target, { details, error: errorOf(result) }),
  );
}

function errorOf({ errorCode, errorMessage }: Result = {}): BrokerError | undefined {
  if (!errorCode) return undefined;
  const code = REFUSALS.includes(errorCode) ? "FORBIDDEN" : "OPERATION_REFUSED";
  return new BrokerError(code, errorMessage ?? `Kafka error ${errorCode}`);
}
