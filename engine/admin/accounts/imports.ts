/** A long import is a job, kept in the memory of the node that was given the file. Its id names that node. */
import { randomBytes } from "node:crypto";
import { readUsers, UserImport } from "../../access/import";
import type { Identity } from "../../access/types";
import { BrokerError, messageOf } from "../../common/errors";
import type { Broker } from "../../types";
import { counted } from "../cluster/words";
import type { Caller } from "../gate/types";
import { isLive } from "../live-nodes";
import type { Job } from "../types";
import { originOf } from "./audit";
import type { ImportOutcome, ImportRequest } from "./types";

/** About half a second of hashing. */
const MAX_HASHES_IN_A_CALL = 200;
const MAX_ENDED_JOBS = 20;
const JOB_ID = /^import-users-(\d+)-[\w-]+$/;

export const isImportJob = (id: string): boolean => JOB_ID.test(id);

const forgotten = (): BrokerError =>
  new BrokerError(
    "JOB_NOT_FOUND",
    "There is no such import, or its node has stopped. It stored all of its users or none.",
  );

function warningsOf({ rows, admins }: UserImport, isNew: (name: string) => boolean): string[] {
  const hashes = rows.filter(({ password }) => typeof password === "object").length;
  const bare = rows.filter(({ name, password }) => password === undefined && isNew(name)).length;
  return [
    hashes > 0 &&
      `${counted(hashes, "user")} cannot log in by Kafka's SCRAM until the password is set again. Every other login works.`,
    bare > 0 && `${counted(bare, "user")} without a password can log in only by token or certificate.`,
    admins.length > 0 && `The file names ${counted(admins.length, "admin")}.`,
  ].filter((warning) => warning !== false);
}

export class UserImports {
  private running: { id: string; work: UserImport } | undefined;
  private readonly ended = new Map<string, Job>();

  constructor(private readonly broker: Broker) {
    broker.cluster.serve("users.import-job", (id: string) => this.jobHere(id));
  }

  async start(request: ImportRequest, identity: Identity, caller: Caller): Promise<ImportOutcome> {
    const { access, nodeId } = this.broker;
    const { format, file, ifExists = "refuse", dryRun = false } = request;
    const rows = await readUsers(format, file);
    await access.store.table.whenCurrent();
    const work = new UserImport(access, rows, ifExists);
    const warnings = warningsOf(work, (name) => !access.store.users.has(name));
    const outcome = { ...work.counts, admins: work.admins, dryRun, warnings, jobId: null };
    if (dryRun) return outcome;
    // The user as such, so that a logout does not end the job.
    const owner = (identity.user && access.identityOfUser("http", identity.user.name)) ?? identity;
    const run = (): Promise<void> => work.run(() => owner.requireCapability("administer"));
    if (work.toHash <= MAX_HASHES_IN_A_CALL) return run().then(() => outcome);

    if (this.running)
      throw new BrokerError("OPERATION_REFUSED", `The import ${this.running.id} is still running`);
    const id = `import-users-${nodeId}-${randomBytes(9).toString("base64url")}`;
    this.running = { id, work };
    const end = (error?: unknown): Promise<void> => this.end(id, work, caller, error);
    void run().then(end, end);
    return { ...outcome, jobId: id };
  }

  async job(id: string, identity: Identity): Promise<Job> {
    identity.requireCapability("administer");
    const { cluster, nodeId } = this.broker;
    const node = Number(JOB_ID.exec(id)?.[1]);
    if (node !== nodeId && !isLive(cluster, node)) throw forgotten();
    return cluster.call(node, "users.import-job", id);
  }

  private async end(jobId: string, work: UserImport, caller: Caller, error: unknown): Promise<void> {
    const details = { jobId, ...work.counts };
    await this.broker.access.audit.note(originOf(caller), "finishImport", null, { details, error });
    const result = error
      ? { state: "failed" as const, blockers: [messageOf(error)] }
      : { state: "done" as const };
    this.ended.set(jobId, { ...this.jobHere(jobId), ...result });
    this.running = undefined;
    for (const id of [...this.ended.keys()].slice(0, -MAX_ENDED_JOBS)) this.ended.delete(id);
  }

  private jobHere(id: string): Job {
    const ended = this.ended.get(id);
    if (ended) return ended;
    if (this.running?.id !== id) throw forgotten();
    const { toHash: total, hashed } = this.running.work;
    const idle = { groupsLeft: 0, bytesLeft: 0, blockers: [] };
    return { id, kind: "import-users", state: "running", ...idle, passwords: { total, hashed } };
  }
}
