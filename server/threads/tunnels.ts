/**
 * Carries connections that the main thread accepted to a listener in the engine's thread. Each direction has one
 * call under way, with all that gathered during the one before, so a side that is slow stops the other.
 */
import { Duplex, type WritableOptions } from "node:stream";
import type { Endpoints, Stream } from "../../engine/protocols/socket/types";

const WINDOW_BYTES = 256 * 1024;

/** What the main thread calls. */
export interface TunnelExit {
  openTunnel(id: number, endpoints: Endpoints): void;
  /** Resolves when there is room for more. Null says that the client has gone. */
  feedTunnel(id: number, bytes: Uint8Array | null): Promise<void>;
}

/** What the engine's thread calls. */
export interface TunnelEntrance {
  /** Resolves when the client's socket has taken the bytes. Null closes it. */
  answerTunnel(id: number, bytes: Uint8Array | null): Promise<void>;
}

/** For a stream whose writes and end go to the other thread. */
export function sendingTo(
  send: (bytes: Uint8Array | null) => Promise<void>,
): Pick<WritableOptions, "highWaterMark" | "writev" | "final"> {
  return {
    highWaterMark: WINDOW_BYTES,
    writev(chunks, done) {
      // Between threads, a view would take along all of the memory that it lies in.
      const bytes = new Uint8Array(chunks.reduce((sum, { chunk }) => sum + chunk.length, 0));
      let at = 0;
      for (const { chunk } of chunks) at += chunk.copy(bytes, at);
      send(bytes).then(() => done(), done);
    },
    final: (done) => void send(null).then(() => done(), done),
  };
}

/** `adopt` may destroy the stream. */
export function tunnelExit(entrance: () => TunnelEntrance, adopt: (stream: Stream) => void): TunnelExit {
  const tunnels = new Map<number, { stream: Duplex; onRoom?: () => void }>();
  return {
    openTunnel(id, endpoints) {
      const stream = new Duplex({
        ...sendingTo((bytes) => entrance().answerTunnel(id, bytes)),
        read: () => tunnels.get(id)?.onRoom?.(),
        destroy(error, done) {
          tunnels.get(id)?.onRoom?.();
          tunnels.delete(id);
          void entrance().answerTunnel(id, null);
          done(error);
        },
      });
      tunnels.set(id, { stream });
      adopt(Object.assign(stream, endpoints));
    },
    async feedTunnel(id, bytes) {
      const tunnel = tunnels.get(id);
      if (!tunnel || tunnel.stream.push(bytes) || !bytes) return;
      await new Promise<void>((resolve) => {
        tunnel.onRoom = resolve;
      });
    },
  };
}
