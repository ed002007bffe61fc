import type { Presence } from "../group-state";

type Terms = Pick<Presence, "secretDigest" | "peerTls">;

/** Why a node that wants to join could not talk to a live one, as the end of a sentence about the latter. */
export function obstacleBetween(own: Terms, other: Terms): string | undefined {
  if (own.secretDigest !== other.secretDigest)
    return "has another BRAIDMQ_CLUSTER_SECRET. Give all nodes the same";
  if (own.peerTls === "required" && !other.peerTls)
    return "has no TLS. Add --allow-plaintext peer until every node has";
  if (other.peerTls === "required" && !own.peerTls) return "takes only TLS. Give this node a certificate too";
  return undefined;
}
