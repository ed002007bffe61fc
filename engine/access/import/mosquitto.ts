/**
 * A line of Mosquitto's password file is `NAME:$7$ITERATIONS$SALT$HASH` (PBKDF2 with SHA-512) or `NAME:$6$SALT$HASH`
 * (SHA-512 of password and salt), with salt and hash in base64. A line that starts with `#` is a comment.
 */
import type { StoredPassword } from "../passwords";
import { lineError, linesOf, type UserRow } from "./rows";

/** Anyone who knows the name can make the node do that many. */
const MAX_ITERATIONS = 250_000;
const HASH = /^\$(?:6|7\$(\d+))\$([A-Za-z0-9+/]{2,128}={0,2})\$([A-Za-z0-9+/]{86}==)$/;

function passwordOf(line: number, text: string): StoredPassword {
  const [, count, salt, hash] = HASH.exec(text) ?? [];
  if (salt && hash) {
    const iterations = Number(count ?? 0);
    if (count !== undefined && (iterations < 1 || iterations > MAX_ITERATIONS))
      throw lineError(line, `the hash must have 1 to ${MAX_ITERATIONS} iterations.`);
    return { kind: "mosquitto", salt, iterations, hash };
  }
  if (/^\$[67]\$/.test(text)) throw lineError(line, "the hash is cut short or damaged.");
  if (text.startsWith("$"))
    throw lineError(
      line,
      "only $6$ and $7$ hashes can be imported. `mosquitto_passwd -H sha512-pbkdf2` makes one.",
    );
  throw lineError(
    line,
    "the password is not hashed. `mosquitto_passwd -U FILE` hashes a file of plain ones.",
  );
}

export function* readMosquitto(file: string): Generator<UserRow | undefined> {
  for (const { line, text } of linesOf(file)) {
    const colon = text.indexOf(":");
    if (/^\s*(#|$)/.test(text)) yield undefined;
    else if (colon < 0) throw lineError(line, "it is not NAME:HASH.");
    else
      yield {
        line,
        name: text.slice(0, colon).trim(),
        password: passwordOf(line, text.slice(colon + 1).trim()),
      };
  }
}
