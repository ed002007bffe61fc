/** Pages of topics, by name or by rate. */

import { Pacer } from "../common/pacer";
import type { Metrics } from "../metrics/metrics";
import type { Topic, TopicQuery } from "../topics/types";
import type { Broker } from "../types";
import type { Inventories } from "./gate/inventory";
import type { Sight } from "./gate/sight";
import type { HealthCheck } from "./health";
import { HealthFilter } from "./health-filter";
import { badCursor } from "./paging";
import { TopicRanking } from "./topic-ranking";
import type { Page, TopicListRequest } from "./types";

type TopicPage = Page<Topic> & { total: number };
type Condition = ((topic: Topic) => boolean) | undefined;

/** A cursor names its order, so that one from another list is refused. It is safe in a URL as it is. */
function encodeCursor(sort: string, position: string): string {
  return Buffer.from(`${sort}:${position}`).toString("base64url");
}

function decodeCursor(cursor: string | undefined, format: RegExp): string | undefined {
  if (cursor === undefined) return undefined;
  const position = format.exec(Buffer.from(cursor, "base64url").toString())?.[1];
  if (position === undefined) throw badCursor();
  return position;
}

/** A page that lists partitions ends with the topic that takes it to this many. */
const MAX_PAGE_PARTITIONS = 10_000;

function thatFit(topics: Topic[], brief: boolean | undefined): Topic[] {
  let partitions = 0;
  return topics.filter(({ partitionCount }) => {
    partitions += partitionCount;
    return brief || partitions - partitionCount < MAX_PAGE_PARTITIONS;
  });
}

export class TopicList {
  private readonly ranking: TopicRanking;
  private readonly health: HealthFilter;

  constructor(
    private readonly broker: Broker,
    metrics: Metrics,
    health: HealthCheck,
    private readonly inventories: Inventories,
  ) {
    this.ranking = new TopicRanking(broker, metrics);
    this.health = new HealthFilter(broker, health);
  }

  async page(request: TopicListRequest, sight: Sight): Promise<TopicPage> {
    const healthOf = request.health && (await this.health.prepare());
    if (!healthOf && (request.health ?? "healthy") !== "healthy")
      return { items: [], nextCursor: null, total: 0 };
    const { where: isSeen, nextFrom } = sight.topicQuery;
    const where: Condition = healthOf
      ? (topic) => isSeen?.(topic) !== false && healthOf(topic) === request.health
      : isSeen;
    if (request.sort === "rate") return this.byRate(request, where);
    const seen = request.search || healthOf ? undefined : await this.inventories.of(sight);
    const total = request.engine ? seen?.topicsByEngine[request.engine] : seen?.topics;
    return this.byName(request, { where, nextFrom, total });
  }

  private async byName(
    { search, engine, limit, cursor, brief }: TopicListRequest,
    only: Pick<TopicQuery, "where" | "nextFrom" | "total">,
  ): Promise<TopicPage> {
    const after = decodeCursor(cursor, /^name:(.+)$/s);
    const { total, ...found } = await this.broker.topics.list({ search, engine, ...only, after, limit });
    const items = thatFit(found.items, brief);
    const more = found.more || items.length < found.items.length;
    const last = items.at(-1);
    return { items, total, nextCursor: more && last ? encodeCursor("name", last.name) : null };
  }

  private async byRate(
    { search, engine, limit, cursor, brief }: TopicListRequest,
    where: Condition,
  ): Promise<TopicPage> {
    const start = Number(decodeCursor(cursor, /^rate:(\d+)$/) ?? 0);
    const text = search?.toLowerCase();
    const ranking = await this.ranking.ids();
    const filtered = Boolean(text || engine || where);
    const pacer = new Pacer();
    const matches: Topic[] = [];
    for (const id of filtered ? ranking : ranking.slice(0, start + limit)) {
      if (pacer.due) await pacer.rest();
      const topic = this.broker.topics.findById(id);
      if (!topic || (engine && topic.storage.engine !== engine) || where?.(topic) === false) continue;
      if (!text || topic.name.toLowerCase().includes(text)) matches.push(topic);
    }
    const total = filtered ? matches.length : ranking.length;
    const wanted = matches.slice(start, start + limit);
    const items = thatFit(wanted, brief);
    const end = start + (items.length < wanted.length ? items.length : limit);
    return {
      items,
      total,
      nextCursor: end < total ? encodeCursor("rate", `${end}`) : null,
    };
  }
}
