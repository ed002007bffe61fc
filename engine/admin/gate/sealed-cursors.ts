/**
 * A cursor may hold a name that its user cannot see, such as where a search stopped. So one who is bound by rules
 * gets it encrypted, with a key that only that user has and every node can derive. In base64url: the nonce, the
 * tag, and the cursor as JSON, padded with spaces. The nonce follows from the text, so a place has one cursor.
 */
import { createCipheriv, createDecipheriv, createHmac } from "node:crypto";
import type { Claim } from "../../access/types";
import { BrokerError } from "../../common/errors";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const BLOCK_BYTES = 64;

type Cursors = { cursor?: unknown; nextCursor?: unknown } | undefined;

export class CursorSeal {
  /** A user's id is random, and shown to nobody. */
  constructor(
    private readonly claim: Claim,
    private readonly method: string,
  ) {}

  opened(request: unknown): unknown {
    const { cursor } = (request as Cursors) ?? {};
    return typeof cursor === "string" ? { ...(request as object), cursor: this.open(cursor) } : request;
  }

  sealed(answer: unknown): unknown {
    for (const field of ["nextCursor", "cursor"] as const) {
      const cursor = (answer as Cursors)?.[field];
      if (typeof cursor === "string") return { ...(answer as object), [field]: this.seal(cursor) };
    }
    return answer;
  }

  private derive(purpose: string): Buffer {
    return createHmac("sha256", `${this.claim.userId}`).update(`${this.method} ${purpose}`).digest();
  }

  private seal(cursor: string): string {
    const json = JSON.stringify(cursor);
    const text = Buffer.alloc(Math.ceil(Buffer.byteLength(json) / BLOCK_BYTES) * BLOCK_BYTES, " ");
    text.write(json);
    const nonce = this.derive(`nonce ${json}`).subarray(0, NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.derive("key"), nonce);
    const secret = Buffer.concat([cipher.update(text), cipher.final()]);
    return Buffer.concat([nonce, cipher.getAuthTag(), secret]).toString("base64url");
  }

  private open(sealed: string): string {
    const bytes = Buffer.from(sealed, "base64url");
    try {
      const nonce = bytes.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv(CIPHER, this.derive("key"), nonce, { authTagLength: TAG_BYTES });
      decipher.setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      const text = decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES));
      return JSON.parse(Buffer.concat([text, decipher.final()]).toString());
    } catch {
      throw new BrokerError("INVALID_ARGUMENT", "cursor: not a nextCursor that this list gave to this user");
    }
  }
}
