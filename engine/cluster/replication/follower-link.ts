/** A leader's link to one follower, which all their groups share: its sessions, marks and bytes in flight. */
import { Semaphore } from "../../common/serial";
import { CATALOG_GROUP } from "../group-ids";
import type { Link, LinkHandler, PeerIdentity } from "../peers";
import type { GroupContext } from "./context";
import type { Feed } from "./feed";
import type { Leader } from "./leader";
import type { Append, FollowerMessage, LeaderMessage, Mark } from "./messages";

/** At this many copy windows in flight live changes stop too, and are read back later. */
const LIVE_WINDOWS = 6;
const COPIES_AT_ONCE = 16;

export type FollowRequest = Extract<FollowerMessage, { type: "follow" }>;

/** What each link is to be sent of one batch for many partitions. */
export type SharedAppends = Map<FollowerLink, Append[]>;

export interface LeaderFinder {
  /** The newest epoch of the group that this node knows. */
  epochOf(groupId: number): number;
  leaderOf(groupId: number): Leader | undefined;
}

export class FollowerLink implements LinkHandler<FollowerMessage> {
  private readonly feeds = new Map<number, Feed>();
  /** By group. The follower heard of its epoch first. */
  private readonly early = new Map<number, FollowRequest>();
  private readonly unmarked = new Set<Feed>();
  private readonly copies = new Semaphore(COPIES_AT_ONCE);
  /** Reads from a mirror hang in an outage, and must leave the other groups their turns. */
  private readonly coldCopies = new Semaphore(COPIES_AT_ONCE);
  private inFlightBytes = 0;
  private awaitingRoom: (() => void)[] = [];

  constructor(
    private readonly context: GroupContext,
    private readonly groups: LeaderFinder,
    readonly peer: PeerIdentity,
    private readonly link: Link<LeaderMessage>,
    private readonly onGone: () => void,
  ) {}

  get isOverfull(): boolean {
    return this.inFlightBytes > LIVE_WINDOWS * this.context.copyWindowBytes;
  }

  onMessage(message: FollowerMessage): void {
    if (message.type === "acks") {
      for (const ack of message.acks) {
        const feed = this.feeds.get(ack[0]);
        if (!feed) continue;
        this.inFlightBytes -= ack[3] - feed.heldBytes;
        feed.onAck(ack);
      }
      this.offerRoom();
    } else if (message.type === "follow") {
      this.early.set(message.group, message);
      this.reconsider(message.group);
    } else if (message.type === "leave") {
      this.early.delete(message.group);
      this.feeds.get(message.session)?.end();
      this.groups.leaderOf(message.group)?.onEpochHeard(message.epoch);
    } else this.feeds.get(message.session)?.onMessage(message);
  }

  onClosed(): void {
    for (const feed of [...this.feeds.values()]) feed.end();
    this.early.clear();
    this.onGone();
  }

  /** Answers the follower's request for a group, if it can be answered now. */
  reconsider(groupId: number): void {
    const request = this.early.get(groupId);
    if (!request) return;
    const { session, epoch } = request;
    const leader = this.groups.leaderOf(groupId);
    if (epoch < this.groups.epochOf(groupId)) {
      this.early.delete(groupId);
      this.send({ type: "refused", session, reason: `Epoch ${epoch} has passed` });
    } else if (leader?.epoch === epoch && leader.accepts(this.peer)) {
      this.early.delete(groupId);
      this.feeds.set(session, leader.openFeed(this, request));
    }
  }

  send(message: LeaderMessage): void {
    this.link.send(message);
  }

  noteSent(feed: Feed, bytes: number): void {
    this.markSoon(feed);
    this.inFlightBytes += bytes;
  }

  markSoon(feed: Feed): void {
    if (this.unmarked.size === 0) this.context.defer(this.sendMarks);
    this.unmarked.add(feed);
  }

  withRoomFor<Result>(feed: Feed, isCold: boolean, copy: () => Promise<Result>): Promise<Result> {
    const copyWithin = async (inFlightBytes: () => number): Promise<Result> => {
      while (inFlightBytes() > this.context.copyWindowBytes && !feed.ended) {
        await new Promise<void>((resolve) => this.awaitingRoom.push(resolve));
      }
      return copy();
    };
    // The changes that fill the window may all be waiting for the catalog, so it has a window of its own.
    if (feed.leader.groupId === CATALOG_GROUP) return copyWithin(() => feed.sentBytes - feed.heldBytes);
    return (isCold ? this.coldCopies : this.copies).run(() => copyWithin(() => this.inFlightBytes));
  }

  forget(feed: Feed, reason: string | undefined): void {
    this.feeds.delete(feed.session);
    this.inFlightBytes -= feed.sentBytes - feed.heldBytes;
    if (reason) this.send({ type: "refused", session: feed.session, reason });
    this.offerRoom();
  }

  private offerRoom(): void {
    if (this.awaitingRoom.length > 0) for (const resume of this.awaitingRoom.splice(0)) resume();
  }

  private readonly sendMarks = (): void => {
    const marks: Mark[] = [];
    for (const feed of this.unmarked) {
      const mark = feed.takeMark();
      if (mark) marks.push(mark);
    }
    this.unmarked.clear();
    if (marks.length > 0) this.send({ type: "marks", marks });
  };
}
