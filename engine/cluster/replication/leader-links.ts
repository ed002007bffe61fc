/** A follower's links to its leaders: one for each node, which all their groups share. */
import type { Link, LinkHandler, PeerLinks } from "../peers";
import type { Ack, Append, FollowerMessage, LeaderMessage } from "./messages";
import type { Session } from "./session";
import { appendTogether } from "./shared-append";

export class LeaderLink implements LinkHandler<LeaderMessage> {
  private readonly sessions = new Map<number, Session>();
  private readonly unacked = new Set<Session>();
  private readonly link: Link<FollowerMessage>;
  private lastSession = 0;

  constructor(
    peers: PeerLinks,
    nodeId: number,
    readonly incarnation: number,
    private readonly onGone: () => void,
  ) {
    this.link = peers.connect(nodeId, this);
  }

  /** Returns the session's number. */
  add(session: Session): number {
    this.sessions.set(++this.lastSession, session);
    return this.lastSession;
  }

  forget(session: Session): void {
    this.sessions.delete(session.number);
    this.unacked.delete(session);
  }

  send(message: FollowerMessage): void {
    this.link.send(message);
  }

  /** One sync serves many groups, and one message carries all their acks. */
  ackSoon(session: Session): void {
    if (this.unacked.size === 0) queueMicrotask(this.sendAcks);
    this.unacked.add(session);
  }

  close(): void {
    this.link.close();
  }

  onMessage(message: LeaderMessage): void {
    if (message.type === "shared") this.takeShared(message.appends);
    else if (message.type !== "marks") this.sessions.get(message.session)?.onMessage(message);
    else for (const mark of message.marks) this.sessions.get(mark[0])?.onMark(mark);
  }

  onClosed(): void {
    this.onGone();
    for (const session of [...this.sessions.values()]) session.end();
  }

  private takeShared(appends: readonly Append[]): void {
    const left = appendTogether(appends, ({ session: number }) => {
      const session = this.sessions.get(number);
      return session?.isWorking ? undefined : session;
    });
    if (!left[0]) return;
    const batch = Buffer.from(left[0].batch);
    const bySession = new Map<number, Append[]>();
    for (const append of left) {
      if (!bySession.has(append.session)) bySession.set(append.session, []);
      bySession.get(append.session)?.push({ ...append, batch });
    }
    for (const [number, own] of bySession)
      this.sessions.get(number)?.takeLater({ type: "shared", appends: own });
  }

  private readonly sendAcks = (): void => {
    const acks: Ack[] = Array.from(this.unacked, (session) => session.ack);
    this.unacked.clear();
    if (acks.length > 0) this.link.send({ type: "acks", acks });
  };
}

export class LeaderLinks {
  private readonly links = new Map<number, LeaderLink>();

  constructor(private readonly peers: PeerLinks) {}

  to(nodeId: number, incarnation: number): LeaderLink {
    const known = this.links.get(nodeId);
    if (known && known.incarnation >= incarnation) return known;
    known?.close();
    const link: LeaderLink = new LeaderLink(this.peers, nodeId, incarnation, () => {
      if (this.links.get(nodeId) === link) this.links.delete(nodeId);
    });
    this.links.set(nodeId, link);
    return link;
  }

  close(): void {
    for (const link of this.links.values()) link.close();
  }
}
