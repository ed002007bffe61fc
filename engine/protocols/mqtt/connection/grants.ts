import type { Grant, Source, Subscription, Subscriptions } from "../subscriptions/types";
import type { TopicName } from "../wire/topic-name";

/** One session's subscription options. Most sessions use none, and then need no matching at delivery. */
export class Grants {
  /** The session's id, once it has had a No Local subscription: its publishes must then say whose they are. */
  publisherId: string | undefined;
  private affectDelivery = false;
  private last:
    | { readonly topic: TopicName; readonly version: number; readonly grant: Grant | undefined }
    | undefined;

  constructor(
    private readonly subscriptions: Subscriptions<unknown>,
    private readonly sessionId: string,
  ) {}

  note({ noLocal, retainAsPublished, identifier }: Subscription): void {
    if (noLocal) this.publisherId = this.sessionId;
    this.affectDelivery ||= retainAsPublished || identifier > 0;
  }

  /** For a message out of the session's queue. `filter` names the one subscription that it came by, if any. */
  of(
    topic: TopicName,
    filter: string | undefined,
    source: Source | undefined,
    publisher: string | undefined,
  ): Grant | undefined {
    if (!this.affectDelivery) return undefined;
    const { subscriptions, sessionId } = this;
    if (filter !== undefined) return subscriptions.find(sessionId, filter);
    if (source || publisher) return subscriptions.grantOf(sessionId, topic.text, source ?? { publisher });
    const { version } = subscriptions;
    if (this.last?.topic !== topic || this.last.version !== version)
      this.last = { topic, version, grant: subscriptions.grantOf(sessionId, topic.text) };
    return this.last.grant;
  }
}
