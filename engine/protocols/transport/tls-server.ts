/** The server's side of a handshake. A `tls.Server` would not tell which accepted socket an outcome is of. */
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { ProtocolError } from "../socket/types";
import type { Certified } from "./certificate-name";
import type { Transport } from "./types";

export interface HandshakeOptions {
  readonly tls: NonNullable<Transport["tls"]>;
  /** Called before any of the client's bytes are read. */
  onSecure(socket: TLSSocket): void;
  onFailure(error: unknown): void;
}

/** OpenSSL's reason, without its codes and source lines. */
export function tlsFailure(error: Error & { reason?: string }): ProtocolError {
  return new ProtocolError(`TLS failed: ${error.reason ?? error.message}`);
}

/** OpenSSL notes what is wrong with a certificate and goes on, so nothing is verified before this. */
function verify(socket: TLSSocket, { clientAuth, logins }: HandshakeOptions["tls"]): Certified {
  if (clientAuth === "off") return {};
  // A resumed session counts as verified even if it never had a certificate.
  const { raw, subject } = socket.getPeerCertificate();
  if (!raw && clientAuth === "optional") return {};
  if (!raw) throw new ProtocolError("TLS failed: it showed no certificate");
  const error = (socket as unknown as { ssl: { verifyError(): Error | null } }).ssl.verifyError();
  if (error) throw new ProtocolError(`Its certificate is not trusted: ${error.message}`);
  const commonName = typeof subject?.CN === "string" ? subject.CN : undefined;
  return { clientCertificate: { commonName, logins } };
}

export function shakeHands(accepted: Socket, { tls, onSecure, onFailure }: HandshakeOptions): TLSSocket {
  const socket = new TLSSocket(accepted, {
    isServer: true,
    secureContext: tls.certificate.context,
    requestCert: tls.clientAuth !== "off",
    rejectUnauthorized: tls.clientAuth === "required",
  });
  const fail = (error: unknown): void => {
    onFailure(error);
    socket.destroy();
  };
  const onError = (error: NodeJS.ErrnoException): void => fail(error.syscall ? error : tlsFailure(error));
  const onEnd = (): void =>
    fail(new ProtocolError("It left during the TLS handshake. Does it trust the certificate?"));
  socket.on("error", onError).on("end", onEnd);
  // On a socket that no `tls.Server` made, a damaged record raises only this event.
  socket.on("_tlsError", (error) => socket.destroy(error));
  return socket.once("secure", () => {
    try {
      Object.assign(socket, verify(socket, tls));
      onSecure(socket);
      socket.off("error", onError).off("end", onEnd);
    } catch (error) {
      fail(error);
    }
  });
}
