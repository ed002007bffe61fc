import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { BrokerError } from "../../common/errors";
import type { BucketOptions } from "./types";

export interface S3Location {
  readonly bucket: string;
  /** Empty, or ends with `/`. */
  readonly prefix: string;
  readonly endpoint: string | undefined;
}

export type Location = { readonly url: string } & ({ readonly folder: string } | { readonly s3: S3Location });

const S3_URL = /^s3:\/\/([\w.-]+)((?:\/[^/?#]+)*)\/*$/i;

function refuse(problem: string): never {
  throw new BrokerError("INVALID_SETTING", problem);
}

/** Checks the options. The result's `url` is the same for all spellings of one place. A refusal repeats no secret. */
export function locate({ url, endpoint }: BucketOptions): Location {
  if (/^\w+:\/\/[^/]*[@:]|^(?!\w+:\/\/)[^/]*:.*@/.test(url)) {
    refuse(
      "A mirror's URL takes no login or port. Credentials come the usual AWS way, and a service's address is --mirror-endpoint",
    );
  }
  if (/^file:\/\/\/[^?#]+$/i.test(url) && !/%(?![\da-f]{2})|%2f/i.test(url)) {
    if (endpoint !== undefined) refuse("--mirror-endpoint is only for an s3:// mirror");
    const folder = resolve(fileURLToPath(url));
    return { url: url.replace(/\/+$/, ""), folder };
  }
  const [, bucket, path = ""] = S3_URL.exec(url) ?? [];
  if (!bucket || /\/\.\.?(\/|$)/.test(path)) {
    refuse(`A mirror is s3://BUCKET/PREFIX or file:///PATH, not ${JSON.stringify(url.split("?")[0])}`);
  }
  if (bucket.endsWith("--x-s3")) {
    refuse(
      "A mirror needs a general purpose bucket, since a directory bucket (S3 Express) lists in no order",
    );
  }
  if (endpoint !== undefined && !(/^https?:\/\/[^@?#]+$/i.test(endpoint) && URL.canParse(endpoint))) {
    refuse("--mirror-endpoint must be an http:// or https:// URL with no login or query");
  }
  return { url: `s3://${bucket}${path}`, s3: { bucket, prefix: path && `${path.slice(1)}/`, endpoint } };
}
