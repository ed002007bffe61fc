/** How passwords are stored and checked. The slow part runs on the thread pool, two at a time. */
import { createHash, createHmac, pbkdf2, randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { isSameSecret } from "../common/secrets";
import { Semaphore } from "../common/serial";
import type { Role, ScramMechanism } from "./types";

/** Kafka's lowest and highest. Thousands of devices must be able to log in at once, and people need not. */
const CLIENT_ITERATIONS = 4_096;
const STAFF_ITERATIONS = 16_384;
const SALT_BYTES = 16;

export const DIGESTS = {
  "SCRAM-SHA-256": { name: "sha256", bytes: 32 },
  "SCRAM-SHA-512": { name: "sha512", bytes: 64 },
} as const;

/** The keys are those of RFC 5802, in base64. */
export interface ScramKeys {
  readonly storedKey: string;
  readonly serverKey: string;
}

/** What SCRAM shows of a password before any proof. */
export interface Stretching {
  readonly salt: string;
  readonly iterations: number;
}

export type StoredPassword = Stretching &
  (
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

/** For a name with no SCRAM keys. Half of all names get a role's rounds, so that those prove nothing either. */
export function decoyOf(secret: string, name: string): Stretching {
  const bytes = createHmac("sha256", secret).update(name).digest();
  const iterations = bytes.readUInt8(SALT_BYTES) % 2 ? STAFF_ITERATIONS : CLIENT_ITERATIONS;
  return { salt: bytes.toString("base64", 0, SALT_BYTES), iterations };
}

/** With none stored it does the work of `decoy`, so that the time does not tell who exists. */
export async function isPassword(
  password: Buffer,
  stored: StoredPassword | undefined,
  decoy: Stretching = { salt: "", iterations: 1 },
): Promise<boolean> {
  if (stored?.kind === "mosquitto") {
    const { salt, iterations, hash } = stored;
    const given =
      iterations > 0
        ? await stretch(password, salt, iterations, "SCRAM-SHA-512")
        : createHash("sha512").update(password).update(Buffer.from(salt, "base64")).digest();
    if (isSameSecret(given, Buffer.from(hash, "base64"))) return true;
    return isPassword(password, undefined, decoy);
  }
  const { salt, iterations } = stored ?? decoy;
  const { storedKey } = await keysOf(password, salt, iterations, "SCRAM-SHA-256");
  return isSameSecret(Buffer.from(storedKey), Buffer.from(stored?.["SCRAM-SHA-256"].storedKey ?? ""));
}
