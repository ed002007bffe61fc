import type { Socket } from "node:net";
import type { Scope } from "../../harness/scope";
import { connectFrames } from "../frame-socket";
import type { ClientCodec } from "./codecs";

/** For a client whose next request depends on the last answer. One call at a time, which a failed scope never ends. */
export class KafkaConnection {
  readonly #socket: Socket;
  #onResponse: ((bytes: Buffer, start: number, end: number) => void) | undefined;

  constructor(scope: Scope, port: number) {
    this.#socket = connectFrames(scope, port, {
      onFrame: (bytes, start, end) => this.#onResponse?.(bytes, start, end),
    });
  }

  /** Byte fields of the response are valid until the next call. */
  call<Request, Response>(
    codec: ClientCodec<Request, Response>,
    request: NoInfer<Request>,
  ): Promise<Response> {
    return new Promise((resolve) => {
      this.#onResponse = (bytes, start, end) => resolve(codec.read(bytes, start, end));
      this.#socket.write(codec.write(request));
    });
  }
}
