/** The messages and proofs of RFC 5802, without channel binding. Names and passwords are not normalized, as in Kafka. */
import { createHash, createHmac, randomBytes } from "node:crypto";
import { BrokerError } from "../common/errors";
import { isSameSecret } from "../common/secrets";
import { DIGESTS, type ScramKeys } from "./passwords";
import type { ScramMechanism } from "./types";

const NAME = "(?:[^\\0=,]|=2C|=3D)+";
const NONCE = "[\\x21-\\x2b\\x2d-\\x7e]+";
const EXTENSIONS = "(?:,[a-zA-Z]+=[^,]*)*";
const CLIENT_FIRST = new RegExp(`^([ny],(?:a=(${NAME}))?,)(n=(${NAME}),r=(${NONCE})${EXTENSIONS})$`);
const CLIENT_FINAL = new RegExp(`^(c=([^,]*),r=(${NONCE})${EXTENSIONS}),p=([A-Za-z0-9+/=]+)$`);
const MAX_MESSAGE_LENGTH = 4_096;

function parse(pattern: RegExp, message: string): string[] {
  const fields = message.length <= MAX_MESSAGE_LENGTH && pattern.exec(message);
  if (!fields) throw new BrokerError("UNAUTHENTICATED", "The SCRAM message is malformed");
  return fields.slice(1);
}

export class ScramConversation {
  readonly user: string;
  private readonly header: string;
  private readonly clientFirstBare: string;
  private readonly clientNonce: string;
  private readonly nonce: string;
  private serverFirst = "";

  constructor(
    private readonly mechanism: ScramMechanism,
    clientFirst: string,
    serverNonce = randomBytes(18).toString("base64url"),
  ) {
    const [header = "", actsAs, bare = "", name = "", clientNonce = ""] = parse(CLIENT_FIRST, clientFirst);
    if (actsAs !== undefined && actsAs !== name)
      throw new BrokerError("UNAUTHENTICATED", "A user cannot act as another");
    this.user = name.replaceAll("=2C", ",").replaceAll("=3D", "=");
    this.header = header;
    this.clientFirstBare = bare;
    this.clientNonce = clientNonce;
    this.nonce = clientNonce + serverNonce;
  }

  challenge(salt: string, iterations: number): string {
    this.serverFirst = `r=${this.nonce},s=${salt},i=${iterations}`;
    return this.serverFirst;
  }

  /** The server's last message, if the proof holds. */
  verify(clientFinal: string, keys: ScramKeys | undefined): string | undefined {
    const [withoutProof, binding, nonce, proof = ""] = parse(CLIENT_FINAL, clientFinal);
    // librdkafka before 2.6.1 repeats its own nonce in front.
    const hasNonce = nonce === this.nonce || nonce === this.clientNonce + this.nonce;
    if (!keys || !hasNonce || binding !== Buffer.from(this.header).toString("base64")) return undefined;
    const { name } = DIGESTS[this.mechanism];
    const transcript = `${this.clientFirstBare},${this.serverFirst},${withoutProof}`;
    const sign = (key: string): Buffer =>
      createHmac(name, Buffer.from(key, "base64")).update(transcript).digest();
    const signature = sign(keys.storedKey);
    const clientKey = Buffer.from(proof, "base64").map((byte, at) => byte ^ (signature[at] ?? 0));
    if (!isSameSecret(createHash(name).update(clientKey).digest(), Buffer.from(keys.storedKey, "base64")))
      return undefined;
    return `v=${sign(keys.serverKey).toString("base64")}`;
  }
}
