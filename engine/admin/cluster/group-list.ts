/** Pages of replica groups, problems first. Only the page's leaders are asked anything. */
import { type GroupState, holdersOf } from "../../cluster/group-state";
import type { Cluster } from "../../cluster/types";
import type { Partition } from "../../topics/types";
import { replicaViewsOf } from "../group-health";
import { requireTopic } from "../messages/require";
import { numbersIn } from "../paging";
import type { Page } from "../types";
import { isShared } from "./contents";
import type { Report } from "./reports";
import { healthOf } from "./rules";
import type { Scope } from "./scope";
import { GROUP_HEALTHS, type GroupListRequest, type GroupView, type MemberView } from "./types";

/** A group's place in a list is its health's rank times this, plus its id or its partition's index. */
const PLACES_PER_HEALTH = 2 ** 48;
/** Shared groups come after those of busy topics. */
const SHARED_PLACE = 2 ** 47;

/** The groups in use, or a topic's with its partitions in each. */
export async function selectGroups(
  scope: Scope,
  topic: string | undefined,
): Promise<{ groups: GroupState[]; partitions?: Map<number, Partition[]> }> {
  const { contents, cluster, broker } = scope;
  if (topic === undefined) return { groups: await scope.groupsWhere(({ id }) => contents.shows(id)) };
  const partitions = await contents.groupsOf(requireTopic(broker.topics, topic));
  return { groups: [...partitions.keys()].flatMap((id) => cluster.stateOf(id) ?? []), partitions };
}

function membersOf(cluster: Cluster, group: GroupState, report: Report | undefined): MemberView[] {
  const { replicas, target = replicas } = group;
  return replicaViewsOf(cluster, group, undefined).map(({ node, state }) => {
    const lag = report?.lags.find(({ nodeId }) => nodeId === node);
    return {
      node,
      state,
      move: !target.includes(node) ? "leaving" : replicas.includes(node) ? null : "joining",
      lagBytes: lag?.connected ? Math.round(lag.bytes) : null,
      lagMs: lag ? Math.round(lag.ms) : null,
    };
  });
}

export async function viewGroups(
  { cluster, contents, reports }: Scope,
  groups: readonly GroupState[],
  partitions?: Map<number, Partition[]>,
): Promise<GroupView[]> {
  const replicated = groups.filter((state) => holdersOf(state).length > 1);
  const answers = await reports.fromLeaders(replicated, ({ target }) => target !== undefined);
  const views: GroupView[] = [];
  for (const state of groups) {
    const { id, leader, leaderEpoch, replicas, target, isr } = state;
    const minIsr = await contents.minIsr(state);
    const report = answers.get(id);
    views.push({
      ...(await contents.describe(id, partitions?.get(id))),
      health: healthOf(state, cluster.nodes, minIsr),
      leader,
      leaderEpoch,
      replicas: [...replicas],
      target: target ? [...target] : null,
      isr: [...isr],
      minIsr,
      bytes: target && report ? report.bytes : null,
      members: membersOf(cluster, state, report),
    });
  }
  return views;
}

interface Ordering {
  /** Rising. */
  readonly places: Float64Array;
  readonly byPlace: Map<number, GroupState>;
  readonly partitions: Map<number, Partition[]> | undefined;
}

async function order(scope: Scope, { topic, moving }: GroupListRequest): Promise<Ordering> {
  const { groups, partitions } = await selectGroups(scope, topic);
  const byPlace = new Map<number, GroupState>();
  await scope.withHealth(moving ? groups.filter(({ target }) => target) : groups, (state, health) => {
    const own = isShared(state.id) ? SHARED_PLACE + state.id : state.id;
    const position = partitions?.get(state.id)?.[0]?.index ?? own;
    byPlace.set(GROUP_HEALTHS.indexOf(health) * PLACES_PER_HEALTH + position, state);
  });
  return { places: Float64Array.from(byPlace.keys()).sort(), byPlace, partitions };
}

export async function listGroups(
  scope: Scope,
  request: GroupListRequest,
): Promise<Page<GroupView> & { total: number }> {
  const { topic, moving = false, limit, cursor } = request;
  const [rank, position] = numbersIn<[number, number]>(cursor, 2) ?? [0, -1];
  const { places, byPlace, partitions } = await (topic === undefined && scope.contents.showsAll
    ? scope.memo.of(`order ${moving}`, () => order(scope, request))
    : order(scope, request));
  const rest = places.subarray(
    places.findLastIndex((place) => place <= rank * PLACES_PER_HEALTH + position) + 1,
  );
  const page = Array.from(rest.subarray(0, limit), (place) => byPlace.get(place) as GroupState);
  const last = rest[limit - 1] ?? 0;
  return {
    items: await viewGroups(scope, page, partitions),
    total: places.length,
    nextCursor:
      rest.length > limit ? `${Math.floor(last / PLACES_PER_HEALTH)}-${last % PLACES_PER_HEALTH}` : null,
  };
}
