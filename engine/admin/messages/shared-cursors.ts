import { BrokerError } from "../../common/errors";
import type { Broker } from "../../types";
import { NodeMethod } from "../live-nodes";
import { ShortCursors } from "./short-cursors";

/** Keeps what a short cursor stands for on every node, so that it works on any and outlives its maker. */
export class SharedCursors {
  private readonly keep: NodeMethod<string, string>;
  private readonly lookUp: NodeMethod<string, string | undefined>;
  private readonly own = new ShortCursors();

  constructor(broker: Broker) {
    this.keep = new NodeMethod(broker, "cursors.keep", (cursor) => this.own.shorten(cursor));
    this.lookUp = new NodeMethod(broker, "cursors.lookUp", (standIn) => this.own.expand(standIn));
  }

  async shorten(cursor: string): Promise<string> {
    const short = this.own.shorten(cursor);
    if (short !== cursor) await this.keep.askAll(cursor);
    return short;
  }

  /** A node that has started since must ask the others. */
  async expand(cursor: string): Promise<string> {
    const full = this.own.expand(cursor) ?? [...(await this.lookUp.askAll(cursor)).values()].find(Boolean);
    if (full !== undefined) return full;
    throw new BrokerError(
      "INVALID_ARGUMENT",
      "The cursor has expired. Start again, or read one partition at a time",
    );
  }
}
