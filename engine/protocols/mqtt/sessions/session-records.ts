/** One shard's sessions in memory. Each method changes them and writes the change, in one step. */
import { Pacer } from "../../../common/pacer";
import { SortedMap } from "../../../common/sorted-map";
import type { Change, ShardWriter } from "../../../topics/internal-table";
import type { DueWills } from "./due-wills";
import {
  decodeEntry,
  expiryOf,
  processKeyOf,
  recordChange,
  type SessionRecord,
  type StoredDueWill,
  valueChange,
  willChange,
  willTimeOf,
} from "./stored";

/** A timer holds 24.8 days at most. Looking hourly also follows a clock that has been set. */
const MAX_TIMER_MS = 60 * 60 * 1000;

export class SessionRecords {
  readonly byClient = new SortedMap<SessionRecord>();
  /** The connected ones, by `processKeyOf` and then by serial. */
  readonly byProcess = new Map<string, Map<number, SessionRecord>>();
  private readonly values = new Map<string, Map<string, Buffer>>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private isClosed = false;

  /** `onDeadline` is called when an offline session's will or expiry has come. */
  constructor(
    private readonly writer: ShardWriter,
    private readonly wills: DueWills,
    private readonly onDeadline: (clientId: string) => void,
  ) {}

  async load(entries: Map<string, Buffer>): Promise<void> {
    const pacer = new Pacer();
    const records: SessionRecord[] = [];
    const dueWills: StoredDueWill[] = [];
    for (const [key, value] of entries) {
      const entry = decodeEntry(key, value);
      if (entry.kind === "session") records.push(entry.record);
      else if (entry.kind === "will") dueWills.push(entry.due);
      else this.holdValue(entry.clientId, [entry.key, value]);
      if (pacer.due) await pacer.rest();
    }
    // Only now, since a deadline that has passed acts at once, on the values too.
    for (const due of dueWills) this.wills.add(due);
    for (const record of records) {
      this.hold(record.clientId, record);
      if (pacer.due) await pacer.rest();
    }
  }

  valuesOf(clientId: string): Map<string, Buffer> {
    return new Map(this.values.get(clientId));
  }

  writeValues(clientId: string, changes: readonly Change[]): Promise<void> {
    for (const change of changes) this.holdValue(clientId, change);
    return this.writer.write(changes.map((change) => valueChange(clientId, change)));
  }

  /** A record with another id, or none, ends the session. `willOf` is a record whose will falls due with this. */
  replace(clientId: string, record: SessionRecord | null, willOf?: SessionRecord): Promise<void> {
    const changes = [recordChange(clientId, record)];
    if (this.byClient.get(clientId)?.id !== record?.id) {
      for (const key of this.values.get(clientId)?.keys() ?? [])
        changes.push(valueChange(clientId, [key, null]));
      this.values.delete(clientId);
    }
    const due = willOf && dueWillOf(willOf);
    if (due) changes.push(willChange(due, true));
    this.hold(clientId, record);
    const committed = this.writer.write(changes);
    if (due) this.wills.add(due);
    return committed;
  }

  close(): void {
    this.isClosed = true;
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  private hold(clientId: string, record: SessionRecord | null): void {
    const left = this.byClient.get(clientId)?.connection;
    if (left) {
      const held = this.byProcess.get(processKeyOf(left));
      if (held?.delete(left.serial) && held.size === 0) this.byProcess.delete(processKeyOf(left));
    }
    if (record?.connection) {
      const key = processKeyOf(record.connection);
      this.byProcess.set(key, (this.byProcess.get(key) ?? new Map()).set(record.connection.serial, record));
    }
    if (record) this.byClient.set(clientId, record);
    else this.byClient.delete(clientId);
    this.arm(clientId, record ? Math.min(expiryOf(record), willTimeOf(record)) : Infinity);
  }

  private arm(clientId: string, deadline: number): void {
    clearTimeout(this.timers.get(clientId));
    this.timers.delete(clientId);
    if (deadline === Infinity || this.isClosed) return;
    const look = (): void =>
      Date.now() < deadline ? this.arm(clientId, deadline) : this.onDeadline(clientId);
    const delayMs = Math.max(0, Math.min(MAX_TIMER_MS, deadline - Date.now()));
    this.timers.set(clientId, setTimeout(look, delayMs).unref());
  }

  private holdValue(clientId: string, [key, value]: Change): void {
    const values = this.values.get(clientId) ?? new Map<string, Buffer>();
    if (value) values.set(key, value);
    else values.delete(key);
    if (values.size > 0) this.values.set(clientId, values);
    else this.values.delete(clientId);
  }
}

function dueWillOf({
  id,
  generation,
  clientId,
  userName,
  owner,
  will,
}: SessionRecord): StoredDueWill | undefined {
  return will && { id: `${id}.${generation}`, clientId, sessionId: id, userName, owner, will };
}
