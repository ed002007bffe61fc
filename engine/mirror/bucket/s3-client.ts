import { createHash } from "node:crypto";
import { S3Client, S3ServiceException } from "@aws-sdk/client-s3";
import { messageOf } from "../../common/errors";

/** Most other services take any region, and this one by default. */
const DEFAULT_REGION = "us-east-1";
/** Services close an idle connection after as little as 5 s, and a request that races that is lost. */
const IDLE_CONNECTION_MS = 4_000;

export async function connectToS3(endpoint: string | undefined): Promise<S3Client> {
  // The version is pinned, so its notice of what later ones need would only break the JSON log.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const region = await new S3Client().config
    .region()
    .catch(() => process.env.AWS_DEFAULT_REGION || DEFAULT_REGION);
  // No limit, so that a lease never waits behind uploads. Callers bound what they have in flight.
  const agent = { keepAlive: true, maxSockets: Number.POSITIVE_INFINITY, timeout: IDLE_CONNECTION_MS };
  return new S3Client({
    region,
    ...(endpoint === undefined ? {} : { endpoint, forcePathStyle: true }),
    maxAttempts: 1,
    // Objects carry checksums of their own. The SDK's would cost a pass over every byte, and many services refuse them.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    // It costs a round trip and a new connection for each upload.
    expectContinueHeader: false,
    requestHandler: { httpAgent: agent, httpsAgent: agent },
    logger: { debug() {}, info() {}, warn() {}, error() {} },
  });
}

/** A batched delete needs a checksum. The SDK sends a CRC, and MD5 is the one that every service takes. */
export function useMd5(request: unknown): void {
  const { headers, body } = request as { headers: Record<string, string>; body: string };
  for (const name of Object.keys(headers)) if (/^x-amz-(sdk-)?checksum-/i.test(name)) delete headers[name];
  headers["content-md5"] = md5Of([Buffer.from(body)]);
}

export const md5Of = (parts: readonly Uint8Array[]): string =>
  parts.reduce((hash, part) => hash.update(part), createHash("md5")).digest("base64");

/** A bucket with a default retention (Object Lock) does. Services differ in the error's code, and all name the header. */
export const asksForMd5 = (error: unknown): boolean =>
  statusOf(error) === 400 && /content-md5/i.test(messageOf(error));

export const statusOf = (error: unknown): number | undefined =>
  (error as Partial<S3ServiceException> | undefined)?.$metadata?.httpStatusCode;

const WRONG_KEY = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
const ADVICE: Readonly<Record<string, string>> = {
  NoSuchBucket: "Create the bucket first",
  InvalidAccessKeyId: WRONG_KEY,
  SignatureDoesNotMatch: WRONG_KEY,
  AccessDenied: "A mirror needs s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket",
  RequestTimeTooSkewed: "Set this machine's clock",
  // Neither write may have won, so this is no proof that the key is taken.
  ConditionalRequestConflict: "Another write to the key was under way",
};

export function explain(error: unknown): string {
  // A host with several addresses fails once for each.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join(", ");
  if (error instanceof Error && error.name === "CredentialsProviderError") {
    return `found no AWS credentials (${error.message}). Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use a profile or a role`;
  }
  const status = statusOf(error);
  if (status === undefined) return messageOf(error);
  if (!(error instanceof S3ServiceException)) return `the answer, with status ${status}, is not one of S3`;
  const region = error.$response?.headers["x-amz-bucket-region"];
  const misdirected = status === 301 || error.name === "AuthorizationHeaderMalformed";
  const advice = region && misdirected ? `Set AWS_REGION to ${region}` : ADVICE[error.name];
  const told = error.name === "Unknown" ? "" : ` ${error.name} (${error.message.replace(/\.$/, "")})`;
  return `the service answered ${status}${told}${advice ? `. ${advice}` : ""}`;
}
