import { type Cell, type Context, cell, type Scenario } from "../harness/types";
import { CommittingGroups } from "../load/kafka/offset-commits";
import { nameIn, namesIn, type Series } from "../load/kafka/produce";
import { limited, sendAll } from "../load/senders";
import { measureCalls } from "../measure/runs";
import { type BraidMq, startBraidMq } from "../peers/braidmq";
import { SMALL, temporaryTopic, topicLoad } from "./shared";

const PARTITIONS = 12;
const PAGE_SIZE = 100;
/** Each partition has one batch, and each group has read its first record. */
const LAG = PARTITIONS * (SMALL.records - 1);

interface Crowd {
  readonly node: BraidMq;
  readonly groups: Series;
}

interface GroupPage {
  readonly items: readonly { readonly id: string; readonly lag: number | null }[];
  readonly total: number;
}

/** 10,000 groups that lag in a topic of their own. */
export async function addGroups({ scope, settings }: Context, node: BraidMq): Promise<Series> {
  const topic = await temporaryTopic(scope, node, "synced", { partitions: PARTITIONS });
  await sendAll(scope, limited(topicLoad(node, topic, SMALL), PARTITIONS));
  const groups = { prefix: "billing-", count: settings.smoke ? 500 : 10_000 };
  const committing = new CommittingGroups(node.port, namesIn(groups), topic.name, PARTITIONS);
  await committing.untilServed(scope);
  const connections = 100;
  const load = committing.load(connections);
  await sendAll(scope, {
    ...load,
    sender: (index) => limited(load, groups.count / connections).sender(index),
  });
  await committing.verify(scope);
  return groups;
}

async function crowd(context: Context): Promise<Crowd> {
  const node = await startBraidMq(context);
  return { node, groups: await addGroups(context, node) };
}

async function requirePage({ node }: Crowd, query: Record<string, string>, matches: number): Promise<void> {
  const { items, total } = await node.get<GroupPage>("/groups", { limit: `${PAGE_SIZE}`, ...query });
  if (total !== matches || items.length !== PAGE_SIZE) {
    throw new Error(`The list has ${items.length} of ${total} groups, where ${matches} match`);
  }
  const wrong = items.find(({ lag }) => lag !== LAG);
  if (wrong) throw new Error(`${wrong.id} is listed with a lag of ${wrong.lag}, and has one of ${LAG}`);
}

const listing = (workload: string, call: (crowd: Crowd, run: number) => Promise<void>): Cell =>
  cell({
    workload,
    subject: "braidmq",
    fixture: crowd,
    run: (value, context) => measureCalls(context, value.node, (run) => call(value, run)),
  });

/** From the middle of a hundred ids, other ones for each run. */
const partOfIds = (groups: Series, run: number): string =>
  nameIn(groups, (PAGE_SIZE * run) % groups.count).slice(3, -2);

export const groupList: Scenario = {
  name: "group-list",
  summary: "GET /groups with 10,000 groups",
  targets: [{ workload: /./, anyOf: [{ metric: "durationMs", relation: "<", value: 100 }] }],
  cells: [
    listing("the first page of 10,000", (value) => requirePage(value, {}, value.groups.count)),
    listing("search 10,000", (value, run) =>
      requirePage(value, { search: partOfIds(value.groups, run) }, PAGE_SIZE),
    ),
  ],
};
