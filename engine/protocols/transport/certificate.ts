import { constants, X509Certificate } from "node:crypto";
import { createSecureContext, type SecureContext } from "node:tls";
import type { Audience, ListenerName, Pem, Transport, TransportPolicy, Validity } from "./types";

/** Throws for a block that is damaged or cut short, where OpenSSL would stop without a word. */
export function certificatesIn(text: string): X509Certificate[] {
  return text
    .split(/(?=-----BEGIN CERTIFICATE-----)/)
    .filter((block) => block.startsWith("-----BEGIN CERTIFICATE"))
    .map((block) => new X509Certificate(block));
}

export const validityOf = ({ subject, validFrom, validTo }: X509Certificate): Validity => ({
  subject: subject?.replaceAll("\n", ", ") ?? "no subject",
  startsAt: Date.parse(validFrom),
  expiresAt: Date.parse(validTo),
});

const byExpiry = (text: string): Validity[] =>
  certificatesIn(text)
    .map(validityOf)
    .sort((a, b) => a.expiresAt - b.expiresAt);

/** A file of authorities may keep ones that have been replaced, so only its last to expire counts. */
export const lastToExpire = (ca: string): Validity | undefined => byExpiry(ca).at(-1);

export const contextOf = (pem: Pem): SecureContext =>
  createSecureContext({
    ...pem,
    minVersion: "TLSv1.2",
    honorCipherOrder: true,
    secureOptions: constants.SSL_OP_NO_RENEGOTIATION,
    // Without one, OpenSSL fails a client that resumes a session on a port that asks for certificates.
    sessionIdContext: "braidmq",
  });

/** The one that new handshakes use. An open connection keeps the one that it began with. */
export class Certificate {
  context!: SecureContext;
  validity!: Validity;

  constructor(pem: Pem) {
    this.replace(pem);
  }

  replace(pem: Pem): void {
    this.context = contextOf(pem);
    const own = byExpiry(pem.cert)[0] as Validity;
    const authority = lastToExpire(pem.ca ?? "");
    this.validity = authority && authority.expiresAt < own.expiresAt ? authority : own;
  }
}

export type Pems = Partial<Record<Audience, Pem>>;
export type TransportPolicies = Readonly<Record<ListenerName, TransportPolicy>>;

/** The transports of one thread's listeners. */
export class Transports {
  readonly certificates = new Map<Audience, Certificate>();

  constructor(
    private readonly policies: TransportPolicies,
    pems: Pems,
  ) {
    for (const [audience, pem] of Object.entries(pems)) {
      this.certificates.set(audience as Audience, new Certificate(pem));
    }
  }

  of(listener: ListenerName): Transport {
    const { proxies, tls } = this.policies[listener];
    const certificate = this.certificates.get(listener === "peer" ? "peers" : "clients") as Certificate;
    return { proxies, tls: tls && { ...tls, certificate } };
  }

  replace(audience: Audience, pem: Pem): void {
    this.certificates.get(audience)?.replace(pem);
  }
}
