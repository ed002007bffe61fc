import type { KnownMember } from "./subscriber";
import type { QoS, Share } from "./types";

/** The members of one shared subscription. Each node keeps its own turn. */
export class ShareGroup<Client> implements Share<Client> {
  readonly members = new Set<KnownMember<Client>>();
  private turn = 0;
  private sortedAt = -1;
  private owned: KnownMember<Client>[] = [];
  private connected: KnownMember<Client>[] = [];
  private queueing: KnownMember<Client>[] = [];

  constructor(
    readonly filter: string,
    private readonly index: { readonly version: number; readonly nodeId: number },
  ) {}

  pick(qos: QoS): KnownMember<Client> | undefined {
    if (this.sortedAt !== this.index.version) this.sort();
    return this.pickAmong(this.connected, this.queueing, qos);
  }

  /** Without the members that may not read the topic, whose turns would lose messages. It holds as a route does. */
  readersOf(topic: string): Share<Client> {
    if (this.sortedAt !== this.index.version) this.sort();
    const mayRead = ({ subscriber }: KnownMember<Client>): boolean => subscriber.mayRead(topic);
    if (this.owned.every(mayRead)) return this;
    const [connected, queueing] = [this.connected.filter(mayRead), this.queueing.filter(mayRead)];
    return { filter: this.filter, pick: (qos) => this.pickAmong(connected, queueing, qos) };
  }

  private pickAmong(
    connected: KnownMember<Client>[],
    queueing: KnownMember<Client>[],
    qos: QoS,
  ): KnownMember<Client> | undefined {
    const candidates = connected.length > 0 || qos === 0 ? connected : queueing;
    if (candidates.length === 0) return undefined;
    this.turn = (this.turn + 1) % candidates.length;
    return candidates[this.turn];
  }

  private sort(): void {
    const { version, nodeId } = this.index;
    const members = [...this.members];
    this.sortedAt = version;
    this.owned = members.filter(({ subscriber }) => subscriber.identity);
    this.connected = members.filter(
      ({ subscriber: { client, node } }) => client !== undefined || (node !== undefined && node !== nodeId),
    );
    this.queueing = members.filter(({ qos, subscriber }) => qos > 0 && subscriber.queue);
  }
}
