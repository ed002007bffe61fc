/** What guards are made of. */
import type { Permission } from "../../../access/types";
import type { RequestContext } from "../context";
import type { Refusal } from "../errors";
import { startEach } from "../handlers/each";
import type { ApiName, RequestOf, ResponseOf } from "../wire/apis";
import type { KafkaResource, Rights } from "./rights";

/** Stands before a handler for a client that rules apply to. It passes on only what that client may ask. */
export type Guard<Name extends ApiName> = (
  request: RequestOf<Name>,
  context: RequestContext,
  handle: (request: RequestOf<Name>) => Promise<ResponseOf<Name>>,
) => Promise<ResponseOf<Name>>;

export type Guards<Names extends ApiName> = { readonly [Name in Names]: Guard<Name> };

/** For a request that any login may make, or whose handler asks by itself. */
export const open = <Request, Response>(
  request: Request,
  _: unknown,
  handle: (request: Request) => Response,
): Response => handle(request);

export interface Sifted<Item> {
  readonly allowed: Item[];
  readonly refused: [Item, Refusal][];
}

export async function sift<Item>(
  items: readonly Item[],
  refusalOf: (item: Item) => Refusal | undefined,
): Promise<Sifted<Item>> {
  const sifted: Sifted<Item> = { allowed: [], refused: [] };
  await startEach(items, (item) => {
    const refusal = refusalOf(item);
    if (refusal) sifted.refused.push([item, refusal]);
    else sifted.allowed.push(item);
  });
  return sifted;
}

/** Leaves out what the client may not know of. */
export async function visible<Item>(
  items: readonly Item[] | null | undefined,
  rights: Rights,
  resource: KafkaResource,
  nameOf: (item: Item) => string | null | undefined,
): Promise<Item[]> {
  const kept = await startEach(items ?? [], (item) =>
    rights.allows("describe", resource, nameOf(item) ?? "") ? [item] : [],
  );
  return kept.flat();
}

export const visibleTopics = <Item extends { readonly name?: string | null | undefined }>(
  items: readonly Item[] | null | undefined,
  rights: Rights,
): Promise<Item[]> => visible(items, rights, "topic", ({ name }) => name);

export interface AskedTopic {
  readonly name: string;
  readonly partitions: readonly (number | { readonly index: number })[];
}

export interface RefusedTopic {
  readonly name: string;
  readonly partitions: ({ index: number } & Refusal)[];
}

export const refuseTopic = ({ name, partitions }: AskedTopic, refusal: Refusal): RefusedTopic => ({
  name,
  partitions: partitions.map((each) => ({ index: typeof each === "number" ? each : each.index, ...refusal })),
});

/** For a request about partitions: those of a topic that lacks the permission are refused, and the others answered. */
export async function byPartition<Request extends { readonly topics: readonly AskedTopic[] }, Result>(
  action: Permission["action"],
  request: Request,
  rights: Rights,
  handle: (request: Request) => Promise<{ readonly topics?: readonly Result[] | undefined }>,
): Promise<{ topics: (Result | RefusedTopic)[] }> {
  const { allowed, refused } = await sift(request.topics, ({ name }) =>
    rights.refusalOf(action, "topic", name),
  );
  const response = await handle({ ...request, topics: allowed });
  return {
    ...response,
    topics: [...(response.topics ?? []), ...refused.map((each) => refuseTopic(...each))],
  };
}

export const refuseTopics = (
  topics: readonly AskedTopic[],
  refusal: Refusal,
): { topics: RefusedTopic[] } => ({
  topics: topics.map((topic) => refuseTopic(topic, refusal)),
});
