import { Socket, type SocketConstructorOpts } from "node:net";

/** One for all connections, since every read is parsed before the next. */
const readBuffer = Buffer.allocUnsafeSlow(1024 * 1024);

/**
 * Makes an accepted socket read into the shared buffer, where a `data` event would allocate 64 KiB for each
 * read. A server cannot pass `onread` to its sockets, so the handle moves to a new one, as Node's own
 * `child_process` does. The socket must not have started reading, and its server no longer counts it.
 */
export function withSharedReads(accepted: Socket, onRead: (bytes: Buffer, length: number) => void): Socket {
  const owner = accepted as Socket & { _handle: unknown };
  const options = {
    handle: owner._handle,
    allowHalfOpen: true,
    onread: { buffer: readBuffer, callback: (length: number) => void onRead(readBuffer, length) },
  };
  owner._handle = null;
  accepted.destroy();
  return new Socket(options as SocketConstructorOpts);
}
