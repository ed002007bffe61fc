import { randomBytes } from "node:crypto";

export const POLICY_HEADER = "content-security-policy";

/** For all that is no page. */
export const DATA_POLICY = "default-src 'none'; frame-ancestors 'none'";

/**
 * Only scripts with this answer's nonce run, and those that they load. Libraries add styles as they go, which is
 * harmless while no style can load anything from elsewhere.
 */
export function pagePolicy(dev: boolean): string {
  const nonce = randomBytes(16).toString("base64");
  return [
    "default-src 'self'",
    `script-src 'nonce-${nonce}' 'strict-dynamic'${dev ? " 'unsafe-eval'" : ""}`,
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ].join("; ");
}

/** A request for a page is given the page's policy as a header, which is where Next finds the nonce too. */
export const nonceOf = (policy: string | null): string | undefined =>
  /'nonce-([^']+)'/.exec(policy ?? "")?.[1];
