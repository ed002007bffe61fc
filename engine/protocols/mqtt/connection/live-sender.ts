/** What one connection gets at QoS 0. It never waits for the client: what would cost too much memory is dropped. */
import type { Connection } from "../../socket/connection";
import type { LiveRun } from "../publishing/types";
import type { Grant } from "../subscriptions/types";
import type { PublishWriter } from "../wire/publish-writer";
import type { Overtakers } from "./overtakers";
import { sharedEncodingOf, takesSharedEncoding, writeRun } from "./shared-encoding";
import type { Line, MqttNode } from "./types";

/** Any client may be this far behind its socket. */
export const FAIR_UNSENT_BYTES = 256 * 1024;
/** `MAX_LAGGARDS` of them may be this far behind. */
export const MAX_UNSENT_BYTES = 8 * 1024 * 1024;
const MAX_LAGGARDS = 32;
const MAX_HELD_BYTES = 1024 * 1024;

export class LiveSender {
  overtakers: Overtakers | undefined;
  /** Messages wait here for a SUBACK or for retained messages, until they are too many. */
  private held: [LiveRun, Grant][] | undefined;
  private heldBytes = 0;
  private holds = 0;

  constructor(
    private readonly laggards: MqttNode["laggards"],
    private readonly socket: Connection,
    private readonly writer: PublishWriter,
    private readonly line: Line,
  ) {}

  send(run: LiveRun, grant: Grant, isShared: boolean): void {
    const { socket, writer, held } = this;
    if (socket.isEnding) return;
    if (held) {
      held.push([run, grant]);
      this.heldBytes += run.bytes.length;
      if (this.heldBytes > MAX_HELD_BYTES) this.sendHeld();
      return;
    }
    if (!this.hasRoom()) {
      this.line.countDrops("slow", run.count);
      return;
    }
    if (this.overtakers?.isWatching) this.overtakers.noteRun(run);
    if (isShared && takesSharedEncoding(writer, run, grant)) {
      for (const chunk of sharedEncodingOf(run, writer.hasProperties, grant))
        socket.output.sharedBytes(chunk);
    } else {
      const tooLarge = writeRun(writer, run, grant);
      if (tooLarge > 0) this.line.countDrops("tooLarge", tooLarge);
    }
    socket.wake();
  }

  hold(): void {
    if (this.holds++ === 0) this.held = [];
  }

  letGo(): void {
    if (--this.holds === 0) this.sendHeld();
  }

  /** Also when the connection ends. */
  onDrained(): void {
    if (this.laggards.size > 0) this.laggards.delete(this);
  }

  private sendHeld(): void {
    const { held = [] } = this;
    this.held = undefined;
    this.heldBytes = 0;
    for (const [run, grant] of held) this.send(run, grant, false);
  }

  private hasRoom(): boolean {
    const { socket, laggards } = this;
    const { unsentBytes } = socket;
    if (unsentBytes < FAIR_UNSENT_BYTES) return true;
    if (unsentBytes >= MAX_UNSENT_BYTES) return false;
    if (!socket.isBackedUp) return true;
    if (laggards.size < MAX_LAGGARDS) laggards.add(this);
    return laggards.has(this);
  }
}
