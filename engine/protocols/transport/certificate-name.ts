import type { Protocol } from "../../topics/types";

/** What a socket has once its client's certificate is verified. */
export interface Certified {
  readonly clientCertificate?: {
    /** Absent unless the subject has exactly one. */
    readonly commonName: string | undefined;
    readonly logins: readonly Protocol[];
  };
}

export const isCertified = (socket: object): boolean => (socket as Certified).clientCertificate !== undefined;

/** The user that the socket's client certificate names, if certificates are logins on that protocol. */
export function certificateNameOf(socket: object, protocol: string): string | undefined {
  const { commonName, logins } = (socket as Certified).clientCertificate ?? {};
  return logins?.includes(protocol as Protocol) ? commonName : undefined;
}
