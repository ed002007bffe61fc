import type { Access } from "../../access";
import {
  ACTIONS,
  type Claim,
  DEFAULT_VHOST,
  type Identity,
  type Permission,
  type Resource,
} from "../../access/types";
import { BrokerError } from "../../common/errors";
import { firstIndexWhere } from "../../common/search";
import type { Topic } from "../../topics/types";

type Action = Permission["action"];

function allowsEveryTopic(identity: Identity, action: Action): boolean {
  return (action === "describe" ? ACTIONS : [action]).some((each) => identity.allowsFilter(each, "#", "all"));
}

/** What a caller gets to see, for the length of one call. */
export class Sight {
  /** Absent where no rule applies. */
  readonly identity: Identity | undefined;
  private seesAll: boolean | undefined;
  private starts: string[] | undefined;

  /** Topics show by `action`. */
  constructor(
    identity: Identity | undefined,
    private readonly action: Action = "describe",
  ) {
    this.identity = identity?.isUnrestricted ? undefined : identity;
  }

  /** On the node that a `claim` was sent to. */
  static of(access: Access, claim: Claim | undefined, action?: Action): Sight {
    return new Sight(claim && access.identityOf(claim), action);
  }

  get claim(): Claim | undefined {
    return this.identity?.claim;
  }

  /** Of the topics that Kafka, MQTT and HTTP have. */
  get isTotal(): boolean {
    this.seesAll ??= !this.identity || allowsEveryTopic(this.identity, this.action);
    return this.seesAll;
  }

  has(resource: Resource, name: string, vhost = DEFAULT_VHOST): boolean {
    const action = resource === "topic" ? this.action : "describe";
    return !this.identity || (this.identity.allows(action, resource, name, vhost) && this.hasVhost(vhost));
  }

  /** HTTP is in the default one, so that takes no rule. */
  hasVhost(name: string): boolean {
    return name === DEFAULT_VHOST || this.has("vhost", name);
  }

  /** No rule speaks of an internal topic by its name. */
  hasTopic({ namespace, name }: Topic): boolean {
    return !this.identity || (namespace === "default" && this.has("topic", name));
  }

  /** Of a connection or an MQTT session. Client ids and subscriptions tell of topics, so others' need them all. */
  hasClientOf(user: string | null | undefined): boolean {
    return this.isTotal || user === this.claim?.user;
  }

  requireMayEndClientOf(user: string | null | undefined): void {
    const { identity } = this;
    if (!identity || user === identity.claim.user || allowsEveryTopic(identity, "manage")) return;
    throw new BrokerError(
      "FORBIDDEN",
      "Ending another user's client needs the permission manage on every topic",
    );
  }

  /** The first name, from this one on, that a rule might allow. It lets a sorted list skip the rest. */
  nextFrom(name: string): string | undefined {
    if (!this.identity) return name;
    this.starts ??= shortestOf(this.identity.allowedStarts(this.action, "topic"));
    const { starts } = this;
    const after = firstIndexWhere(starts.length, (at) => (starts[at] as string) > name);
    return after > 0 && name.startsWith(starts[after - 1] as string) ? name : starts[after];
  }

  /** Narrows a query of the catalog. */
  get topicQuery(): { where?(topic: Topic): boolean; nextFrom?(name: string): string | undefined } {
    return this.isTotal
      ? {}
      : { where: (topic) => this.hasTopic(topic), nextFrom: (name) => this.nextFrom(name) };
  }
}

/** In order, without those that start with another. */
function shortestOf(starts: string[]): string[] {
  const kept: string[] = [];
  for (const start of starts.sort())
    if (kept.length === 0 || !start.startsWith(kept.at(-1) as string)) kept.push(start);
  return kept;
}
