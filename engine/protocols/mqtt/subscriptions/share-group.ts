import type { KnownMember } from "./subscriber";
import type { QoS, Share } from "./types";

/** The members of one shared subscription. Each node keeps its own turn. */
export class ShareGroup<Client> implements Share<Client> {
  readonly members = new Set<KnownMember<Client>>();
  private turn = 0;
  private sortedAt = -1;
  private connected: KnownMember<Client>[] = [];
  private queueing: KnownMember<Client>[] = [];

  constructor(
    readonly filter: string,
    private readonly index: { readonly version: number; readonly nodeId: number },
  ) {}

  pick(qos: QoS): KnownMember<Client> | undefined {
    if (this.sortedAt !== this.index.version) this.sort();
    const candidates = this.connected.length > 0 || qos === 0 ? this.connected : this.queueing;
    if (candidates.length === 0) return undefined;
    this.turn = (this.turn + 1) % candidates.length;
    return candidates[this.turn];
  }

  private sort(): void {
    const { version, nodeId } = this.index;
    const members = [...this.members];
    this.sortedAt = version;
    this.connected = members.filter(
      ({ subscriber: { client, node } }) => client !== undefined || (node !== undefined && node !== nodeId),
    );
    this.queueing = members.filter(({ qos, subscriber }) => qos > 0 && subscriber.queue);
  }
}
