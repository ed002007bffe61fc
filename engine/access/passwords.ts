/** How passwords are stored and checked. The slow part runs on the thread pool, two at a time. */
import { createHash, createHmac, pbkdf2, randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { isSameSecret } from "../common/secrets";
import { Semaphore } from "../common/serial";
import type { Role, ScramMechanism } from "./types";

/** Kafka's lowest and highest. Thousands of devices must be able to log in at once, and people need not. */
export const CLIENT_ITERATIONS = 4_096;
const STAFF_ITERATIONS = 16_384;
export const SALT_BYTES = 16;

export const DIGESTS = {
  "SCRAM-SHA-256": { name: "sha256", bytes: 32 },
  "SCRAM-SHA-512": { name: "sha512", bytes: 64 },
} as const;

/** The keys are those of RFC 5802, in base64. */
export interface ScramKeys {
  readonly storedKey: string;
  readonly serverKey: string;
}

export type StoredPassword = { readonly salt: string; readonly iterations: number } & (
  | ({ readonly kind: "scram" } & Record<ScramMechanism, ScramKeys>)
  /** As Mosquitto stored it: PBKDF2 with SHA-512, or with 0 iterations SHA-512 of password and salt. */
  | { readonly kind: "mosquitto"; readonly hash: string }
);

/** The disk shares the pool, which has four threads. */
const hashing = new Semaphore(2);
const derive = promisify(pbkdf2);

function stretch(
  password: Buffer,
  salt: string,
  iterations: number,
  mechanism: ScramMechanism,
): Promise<Buffer> {
  const { name, bytes } = DIGESTS[mechanism];
  return hashing.run(() => derive(password, Buffer.from(salt, "base64"), iterations, bytes, name));
}

async function keysOf(
  password: Buffer,
  salt: string,
  iterations: number,
  mechanism: ScramMechanism,
): Promise<ScramKeys> {
  const { name } = DIGESTS[mechanism];
  const salted = await stretch(password, salt, iterations, mechanism);
  const keyFor = (side: string): Buffer => createHmac(name, salted).update(`${side} Key`).digest();
  return {
    storedKey: createHash(name).update(keyFor("Client")).digest("base64"),
    serverKey: keyFor("Server").toString("base64"),
  };
}

export async function hashPassword(text: string, role: Role): Promise<StoredPassword> {
  const password = Buffer.from(text);
  const salt = randomBytes(SALT_BYTES).toString("base64");
  const iterations = role === "client" ? CLIENT_ITERATIONS : STAFF_ITERATIONS;
  return {
    kind: "scram",
    salt,
    iterations,
    "SCRAM-SHA-256": await keysOf(password, salt, iterations, "SCRAM-SHA-256"),
    "SCRAM-SHA-512": await keysOf(password, salt, iterations, "SCRAM-SHA-512"),
  };
}

/** With none stored it does a client's work, so that the time does not tell who exists. */
export async function isPassword(password: Buffer, stored: StoredPassword | undefined): Promise<boolean> {
  if (stored?.kind === "mosquitto") {
    const { salt, iterations, hash } = stored;
    const given =
      iterations > 0
        ? await stretch(password, salt, iterations, "SCRAM-SHA-512")
        : createHash("sha512").update(password).update(Buffer.from(salt, "base64")).digest();
    if (isSameSecret(given, Buffer.from(hash, "base64"))) return true;
    return isPassword(password, undefined);
  }
  const { salt = "", iterations = CLIENT_ITERATIONS } = stored ?? {};
  const { storedKey } = await keysOf(password, salt, iterations, "SCRAM-SHA-256");
  return isSameSecret(Buffer.from(storedKey), Buffer.from(stored?.["SCRAM-SHA-256"].storedKey ?? ""));
}
