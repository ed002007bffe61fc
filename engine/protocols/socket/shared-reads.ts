import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { TLSSocket } from "node:tls";

export type OnRead = (bytes: Buffer, length: number) => void;

/** One for all connections, since every read is parsed before the next. */
const readBuffer = Buffer.allocUnsafeSlow(1024 * 1024);

/** The `onread` of a socket that reads into the shared buffer, where a `data` event would allocate for each read. */
export const sharedReads = (onRead: OnRead): OnReadOpts => ({
  buffer: readBuffer,
  callback(length) {
    onRead(readBuffer, length);
    return true;
  },
});

/**
 * Makes an accepted socket read into the shared buffer. A server cannot pass `onread` to its sockets, so the handle
 * moves to a new one, as Node's own `child_process` does. The socket must be paused, and its server no longer
 * counts it.
 */
export function withSharedReads(accepted: Socket, onRead: OnRead): Socket {
  if (accepted instanceof TLSSocket) {
    // Node gives an accepted TLS socket no `onread`. It allocates what each record holds, and copies no more often.
    accepted.allowHalfOpen = true;
    return accepted.on("data", (chunk: Buffer) => onRead(chunk, chunk.length));
  }
  const putBack: Buffer | null = accepted.readableLength > 0 ? accepted.read() : null;
  if (putBack) process.nextTick(onRead, putBack, putBack.length);
  const owner = accepted as Socket & { _handle: unknown };
  const options = { handle: owner._handle, allowHalfOpen: true, onread: sharedReads(onRead) };
  owner._handle = null;
  accepted.destroy();
  return new Socket(options as SocketConstructorOpts);
}
