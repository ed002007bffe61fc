import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { TLSSocket, type TLSSocketOptions } from "node:tls";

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

/** Its reader comes only after the handshake, by `withSharedReads`. */
export class SharedTlsSocket extends TLSSocket {
  onRead: OnRead | undefined;

  constructor(accepted: Socket, options: TLSSocketOptions) {
    const onread = sharedReads((bytes, length) => this.onRead?.(bytes, length));
    super(accepted, { ...options, onread } as TLSSocketOptions);
    this.allowHalfOpen = true;
  }
}

/**
 * Makes an accepted socket read into the shared buffer. A server cannot pass `onread` to its sockets, so the handle
 * moves to a new one, as Node's own `child_process` does. The socket must be paused, and its server no longer
 * counts it.
 */
export function withSharedReads(accepted: Socket, onRead: OnRead): Socket {
  if (accepted instanceof SharedTlsSocket) return Object.assign(accepted, { onRead });
  const putBack: Buffer | null = accepted.readableLength > 0 ? accepted.read() : null;
  if (putBack) process.nextTick(onRead, putBack, putBack.length);
  const owner = accepted as Socket & { _handle: unknown };
  const options = { handle: owner._handle, allowHalfOpen: true, onread: sharedReads(onRead) };
  owner._handle = null;
  accepted.destroy();
  return new Socket(options as SocketConstructorOpts);
}
