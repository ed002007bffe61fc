/** Reads a certificate's files, and says in one line what is wrong with them. */
import { createPrivateKey, type KeyObject, type X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { isIP } from "node:net";
import { messageOf } from "../../engine/common/errors";
import {
  certificatesIn,
  contextOf,
  lastToExpire,
  validityOf,
} from "../../engine/protocols/transport/certificate";
import type { Pem, Validity } from "../../engine/protocols/transport/types";
import { cannotStart } from "../config/load";

export interface NamedFile {
  readonly path: string;
  /** The flag, variable or key that named it. */
  readonly source: string;
}

export interface CertificateFiles {
  readonly cert: NamedFile;
  readonly key: NamedFile;
  readonly ca: NamedFile | undefined;
  readonly passphrase: string | undefined;
  /** For a certificate that other nodes verify: the name that they dial. */
  readonly peerHost?: string;
}

const SERVER_AND_CLIENT_USES = ["1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"];

const named = ({ path, source }: NamedFile): string => `${path} (${source})`;
const dateOf = (time: number): string => new Date(time).toISOString();

const read = ({ path, source }: NamedFile): Promise<string> =>
  readFile(path, "utf8").catch((error: unknown) =>
    cannotStart(`Cannot read the file of ${source}: ${messageOf(error)}`),
  );

/** Unchecked, and with the key as its file has it. */
export async function readTexts({ cert, key, ca }: CertificateFiles): Promise<Pem> {
  return { cert: await read(cert), key: await read(key), ca: ca && (await read(ca)) };
}

function firstCertificateIn(file: NamedFile, text: string): X509Certificate {
  let first: X509Certificate | undefined;
  try {
    [first] = certificatesIn(text);
  } catch {
    cannotStart(`${named(file)} holds a certificate that is damaged or cut short`);
  }
  return first ?? cannotStart(`${named(file)} holds no certificate in PEM form`);
}

function keyIn({ key: file, passphrase }: CertificateFiles, text: string): KeyObject {
  const isEncrypted = text.includes("ENCRYPTED");
  if (isEncrypted && !passphrase) cannotStart(`${named(file)} is encrypted: set BRAIDMQ_TLS_KEY_PASSPHRASE`);
  try {
    return createPrivateKey({ key: text, passphrase });
  } catch {
    return cannotStart(
      isEncrypted
        ? `BRAIDMQ_TLS_KEY_PASSPHRASE does not open ${named(file)}`
        : `${named(file)} holds no whole private key in PEM form`,
    );
  }
}

function checkDates(file: NamedFile, { startsAt, expiresAt }: Validity): void {
  if (expiresAt <= Date.now())
    cannotStart(`The certificate in ${named(file)} expired at ${dateOf(expiresAt)}`);
  if (startsAt > Date.now())
    cannotStart(`The certificate in ${named(file)} is not valid before ${dateOf(startsAt)}`);
}

function checkForPeers(file: NamedFile, own: X509Certificate, peerHost: string): void {
  const remedy = "Issue one that does, or give the nodes their own with --peer-cert";
  if (!(isIP(peerHost) ? own.checkIP(peerHost) : own.checkHost(peerHost))) {
    cannotStart(
      `The certificate in ${named(file)} does not name ${peerHost}, which other nodes dial. ${remedy}`,
    );
  }
  if (own.keyUsage && !SERVER_AND_CLIENT_USES.every((use) => own.keyUsage.includes(use))) {
    cannotStart(
      `The certificate in ${named(file)} does not allow both serverAuth and clientAuth, as nodes need. ${remedy}`,
    );
  }
}

/** Throws CANNOT_START unless a handshake can succeed with the texts. */
export function checked(files: CertificateFiles, { cert, key: keyText, ca }: Pem): Pem {
  const own = firstCertificateIn(files.cert, cert);
  const key = keyIn(files, keyText);
  if (!own.checkPrivateKey(key)) {
    cannotStart(
      `The key in ${named(files.key)} does not match the first certificate in ${named(files.cert)}`,
    );
  }
  checkDates(files.cert, validityOf(own));
  if (files.ca && ca !== undefined) {
    firstCertificateIn(files.ca, ca);
    // One that is not valid yet may stand beside the one that it will replace.
    checkDates(files.ca, { ...(lastToExpire(ca) as Validity), startsAt: 0 });
  }
  if (files.peerHost) checkForPeers(files.cert, own, files.peerHost);

  const pem = { cert, key: key.export({ type: "pkcs8", format: "pem" }) as string, ca };
  try {
    contextOf(pem);
  } catch (error) {
    cannotStart(`Cannot use the certificate in ${named(files.cert)}: ${messageOf(error)}`);
  }
  return pem;
}
