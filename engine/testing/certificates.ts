/** Certificates made by openssl while a test runs. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export interface IssueOptions {
  /** `/CN=` and the name unless given. */
  readonly subject?: string;
  /** Below zero, it has expired. */
  readonly days?: number;
  /** By default it is for loopback, as a server and as a client. */
  readonly extensions?: readonly string[];
  readonly passphrase?: string;
  readonly rsa?: boolean;
}

/** As paths, and as the text that Node's `tls.connect` takes. */
export interface Issued {
  readonly caFile: string;
  readonly certFile: string;
  readonly keyFile: string;
  readonly pem: { readonly ca: string; readonly cert: string; readonly key: string };
}

export interface Authority {
  readonly caFile: string;
  readonly ca: string;
  issue(name: string, options?: IssueOptions): Issued;
}

const LOOPBACK_NAMES = "subjectAltName=IP:127.0.0.1,DNS:localhost";
const EC_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"];

const openssl = (args: string[], input?: Buffer): Buffer =>
  execFileSync("openssl", args, { input, stdio: "pipe" });
const read = (file: string): string => readFileSync(file, "utf8");

export function makeAuthority(folder: string, authorityName = "ca"): Authority {
  const filesOf = (name: string) => [join(folder, `${name}.crt`), join(folder, `${name}.key`)] as const;
  const [caFile, caKeyFile] = filesOf(authorityName);
  const own = ["-subj", `/CN=Test ${authorityName}`, "-out", caFile, "-keyout", caKeyFile];
  openssl(["req", "-x509", "-nodes", "-days", "365", ...EC_KEY, ...own]);
  const ca = read(caFile);
  return {
    caFile,
    ca,
    issue(name, { subject = `/CN=${name}`, days = 90, extensions = [LOOPBACK_NAMES], passphrase, rsa } = {}) {
      const [certFile, keyFile] = filesOf(name);
      const request = openssl([
        ...["req", "-new", "-subj", subject, "-keyout", keyFile, ...(rsa ? ["-newkey", "rsa:2048"] : EC_KEY)],
        ...(passphrase ? ["-passout", `pass:${passphrase}`] : ["-nodes"]),
        ...extensions.flatMap((extension) => ["-addext", extension]),
      ]);
      const signer = ["-CA", caFile, "-CAkey", caKeyFile, "-copy_extensions", "copy"];
      openssl(["x509", "-req", ...signer, "-days", `${days}`, "-out", certFile], request);
      return { caFile, certFile, keyFile, pem: { ca, cert: read(certFile), key: read(keyFile) } };
    },
  };
}
