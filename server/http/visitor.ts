/** The listener finds out who sends a request, and tells the route handlers in a header that it always overwrites. */
import type { Claim } from "../../engine/access/types";

export const VISITOR_HEADER = "x-braidmq-visitor";

export interface Visitor {
  readonly claim: Claim;
  readonly address: string;
  /** A page of the console sent it. */
  readonly isConsole: boolean;
  /** Between the browser and the node or its proxy. */
  readonly isHttps: boolean;
}

/** A user's name may hold what a header cannot. */
export const encodeVisitor = (visitor: Visitor): string =>
  Buffer.from(JSON.stringify(visitor)).toString("base64");

export const visitorOf = ({ headers }: Request): Visitor =>
  JSON.parse(Buffer.from(headers.get(VISITOR_HEADER) ?? "", "base64").toString());
