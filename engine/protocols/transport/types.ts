/** What comes before a protocol's first byte: a PROXY header, then TLS. */
import type { Protocol } from "../../topics/types";
import type { Certificate } from "./certificate";

export const CLIENT_AUTHS = ["off", "optional", "required"] as const;
export type ClientAuth = (typeof CLIENT_AUTHS)[number];

export type ListenerName = Protocol | "peer";
/** A node shows one certificate to its clients, and one to other nodes. */
export type Audience = "clients" | "peers";

export interface TlsPolicy {
  readonly clientAuth: ClientAuth;
  /** The protocols, of those on this port, on which a client certificate's common name is the user. */
  readonly logins: readonly Protocol[];
  /** The port takes plain text too. No protocol here starts with the byte that TLS does. */
  readonly allowsPlaintext: boolean;
}

/** Plain data, since it goes to the engine's thread. */
export interface TransportPolicy {
  /** The addresses and ranges whose connections start with a PROXY header. */
  readonly proxies?: readonly string[] | undefined;
  readonly tls?: TlsPolicy | undefined;
}

export interface Transport extends TransportPolicy {
  readonly tls?: (TlsPolicy & { readonly certificate: Certificate }) | undefined;
}

/** The text of a certificate's files, with the key decrypted. */
export interface Pem {
  readonly cert: string;
  readonly key: string;
  readonly ca: string | undefined;
}

/** Of the certificate that expires first among those that a handshake depends on. */
export interface Validity {
  readonly subject: string;
  readonly startsAt: number;
  readonly expiresAt: number;
}
