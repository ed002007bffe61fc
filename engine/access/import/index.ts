/** Many users at once, all or none. */
import { BrokerError, messageOf } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { forEachConcurrently } from "../../common/serial";
import type { Access } from "..";
import { checkUser, type UserEdit } from "../editor";
import { hashPassword } from "../passwords";
import { readCsv } from "./csv";
import { readJsonLines } from "./jsonl";
import { readMosquitto } from "./mosquitto";
import { lineError, type UserRow } from "./rows";
import { type IfExists, MAX_IMPORTED_USERS, type UserFileFormat } from "./types";

/** Each also yields for a line with no user, so that a file of those is read in slices too. */
const READERS = { csv: readCsv, jsonl: readJsonLines, mosquitto: readMosquitto } as const;

/** As many as hash at once, so that a login waits for one of them at most. */
const HASHING_AT_ONCE = 2;
/** A batch takes 64 MiB. A user costs this, and its name twice. */
const MAX_STORED_BYTES = 63 * 1024 * 1024;
const STORED_USER_BYTES = 600;

const refusal = (problem: string): BrokerError =>
  new BrokerError("INVALID_ARGUMENT", `Nothing was imported: ${problem}`);

export async function readUsers(format: UserFileFormat, file: string): Promise<UserRow[]> {
  const rows = new Map<string, UserRow>();
  const pacer = new Pacer();
  let storedBytes = 0;
  for (const row of READERS[format](file)) {
    if (pacer.due) await pacer.rest();
    if (!row) continue;
    // The message of `checkUser` would quote it, and after a wrong separator it holds the password.
    if (/[\p{Cc}\p{Cs}:*]/u.test(row.name))
      throw lineError(row.line, "the name holds a colon, an asterisk or a control character.");
    try {
      checkUser(row);
    } catch (error) {
      throw lineError(row.line, `${messageOf(error)}.`);
    }
    const earlier = rows.get(row.name);
    if (earlier) throw lineError(row.line, `its user is also on line ${earlier.line}.`);
    rows.set(row.name, row);
    storedBytes += STORED_USER_BYTES + 2 * Buffer.byteLength(row.name);
    if (rows.size > MAX_IMPORTED_USERS || storedBytes > MAX_STORED_BYTES)
      throw refusal(
        `one import takes only the ${rows.size - 1} users before line ${row.line}. Split the file.`,
      );
  }
  if (rows.size === 0) throw refusal("the file holds no user.");
  return [...rows.values()];
}

export class UserImport {
  /** Of `toHash`. */
  hashed = 0;
  readonly toHash: number;
  readonly counts: { created: number; updated: number; skipped: number };
  readonly rows: readonly UserRow[];
  readonly admins: string[];

  /** Throws what it can foresee, before minutes go into hashing. */
  constructor(
    private readonly access: Pick<Access, "store" | "editor">,
    all: readonly UserRow[],
    private readonly ifExists: IfExists,
  ) {
    const { users } = access.store;
    const known = all.filter(({ name }) => users.has(name));
    const [first] = known;
    if (first && ifExists === "refuse") {
      const problem = `the user ${JSON.stringify(first.name)} exists (${known.length} of the file's do). Set ifExists to skip or update.`;
      throw new BrokerError("USER_EXISTS", lineError(first.line, problem).message);
    }
    if (users.size === 0 && !all.some(({ role, password }) => role === "admin" && password))
      throw refusal("make an admin first, since every listener asks for a login once there is a user.");
    this.rows = ifExists === "skip" ? all.filter(({ name }) => !users.has(name)) : all;
    this.admins = this.rows
      .filter(({ name, role }) => [role, users.get(name)?.role].includes("admin"))
      .map(({ name }) => name);
    this.toHash = this.rows.filter(({ password }) => typeof password === "string").length;
    const skipped = all.length - this.rows.length;
    this.counts = { created: all.length - known.length, updated: known.length - skipped, skipped };
  }

  /** `requireLeave` throws if the import may no longer go on. */
  async run(requireLeave: () => void): Promise<void> {
    const { store, editor } = this.access;
    const edits: UserEdit[] = [];
    const pacer = new Pacer();
    await forEachConcurrently(this.rows, HASHING_AT_ONCE, async (row) => {
      const { name, password, role = store.users.get(name)?.role ?? "client" } = row;
      requireLeave();
      if (pacer.due) await pacer.rest();
      if (typeof password !== "string") return void edits.push(row);
      edits.push({ ...row, password: await hashPassword(password, role) });
      this.hashed++;
    });
    requireLeave();
    if (edits.length > 0) await editor.putUsers(edits, this.ifExists === "update" ? undefined : "new");
  }
}
