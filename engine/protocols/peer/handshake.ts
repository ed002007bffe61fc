/**
 * Both ends prove the cluster secret without sending it:
 *
 *   dialler    hello      JSON: the version, the cluster, who calls whom and for what, a nonce
 *   listener   challenge  JSON: its own incarnation, a nonce
 *   dialler    proof      HMAC-SHA-256 of its role, the hello and the challenge
 *   listener   proof      the same for its role
 *
 * The dialler goes first, so that a stranger who connects gets nothing to try guesses on. In place of either
 * of its frames the listener may send a refusal. Only TLS, where it is on, encrypts and signs what follows.
 */
import { createHmac, randomBytes } from "node:crypto";
import type { PeerIdentity } from "../../cluster/peers";
import { isSameSecret } from "../../common/secrets";
import { ProtocolError } from "../socket/types";
import { KIND, PROTOCOL_VERSION, parseObject } from "./frames";

export type Purpose = "link" | "calls";

export interface Credentials extends PeerIdentity {
  readonly clusterId: string;
  readonly secret: string;
}

/** Each reads true at both ends. */
const REFUSALS = {
  version: "The nodes speak different versions of the peer protocol",
  cluster: "The nodes belong to different clusters",
  node: "Another node listens at the address that was dialled. Check each node's peer host and port",
  secret: "The nodes have different cluster secrets",
  starting: "The node is still starting",
} as const;

export class Refusal extends ProtocolError {
  constructor(readonly reason: keyof typeof REFUSALS) {
    super(REFUSALS[reason]);
  }
}

type Frame = readonly [kind: number, body: Buffer];
export type Send = (...frame: Frame) => void;
/** Takes the other end's frames one by one, and throws a ProtocolError to end the connection. */
export type Handshake<Result> = Generator<void, Result, Frame>;

export function* greet(send: Send, self: Credentials, to: number, purpose: Purpose): Handshake<void> {
  const { clusterId, nodeId, incarnation, secret } = self;
  const hello = withNonce({ version: PROTOCOL_VERSION, clusterId, nodeId, incarnation, to, purpose });
  send(KIND.hello, hello);
  const challenge = bodyOf(yield, KIND.challenge);
  send(KIND.proof, proofOf(secret, "dialler", hello, challenge));
  // The hello names the node that is wanted, and no other node signs it.
  if (!isSameSecret(bodyOf(yield, KIND.proof), proofOf(secret, "listener", hello, challenge)))
    throw new Refusal("secret");
}

/** `credentialsFor` gives none while the node is not ready for that purpose. */
export function* welcome(
  send: Send,
  credentialsFor: (purpose: Purpose) => Credentials | undefined,
): Handshake<{ readonly self: PeerIdentity; readonly peer: PeerIdentity; readonly purpose: Purpose }> {
  const refuse = (reason: Refusal["reason"]): Refusal => {
    send(KIND.refusal, Buffer.from(reason));
    return new Refusal(reason);
  };
  const hello = bodyOf(yield, KIND.hello);
  const { version, clusterId, nodeId, incarnation, to, purpose } = parseObject(hello, 0, hello.length);
  if (version !== PROTOCOL_VERSION) throw refuse("version");
  if (
    typeof nodeId !== "number" ||
    typeof incarnation !== "number" ||
    (purpose !== "link" && purpose !== "calls")
  ) {
    throw new ProtocolError("It sent a malformed hello");
  }
  const self = credentialsFor(purpose);
  if (!self) throw refuse("starting");
  if (clusterId !== self.clusterId) throw refuse("cluster");
  if (to !== self.nodeId) throw refuse("node");

  const challenge = withNonce({ incarnation: self.incarnation });
  send(KIND.challenge, challenge);
  if (!isSameSecret(bodyOf(yield, KIND.proof), proofOf(self.secret, "dialler", hello, challenge)))
    throw refuse("secret");
  send(KIND.proof, proofOf(self.secret, "listener", hello, challenge));
  return { self, peer: { nodeId, incarnation }, purpose };
}

function bodyOf([kind, body]: Frame, expectedKind: number): Buffer {
  if (kind === expectedKind) return body;
  const reason = body.toString();
  if (kind === KIND.refusal && Object.hasOwn(REFUSALS, reason))
    throw new Refusal(reason as Refusal["reason"]);
  throw new ProtocolError("It does not follow the handshake");
}

const withNonce = (fields: object): Buffer =>
  Buffer.from(JSON.stringify({ ...fields, nonce: randomBytes(16).toString("base64url") }));

const proofOf = (secret: string, role: string, hello: Buffer, challenge: Buffer): Buffer =>
  createHmac("sha256", secret)
    .update(`braidmq ${role} ${hello.length} `)
    .update(hello)
    .update(challenge)
    .digest();
