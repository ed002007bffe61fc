/** A long import is a job of the node that was given the file. */
import { readUsers, UserImport } from "../../access/import";
import type { Identity } from "../../access/types";
import { BrokerError } from "../../common/errors";
import type { Broker } from "../../types";
import type { Caller } from "../gate/types";
import { NodeJobs } from "../node-jobs";
import type { Job } from "../types";
import { counted, thoseThatApply } from "../words";
import { originOf } from "./audit";
import type { ImportOutcome, ImportRequest } from "./types";

/** About half a second of hashing. */
const MAX_HASHES_IN_A_CALL = 200;
const NO_SUCH_JOB = "There is no such import, or its node has stopped. It stored all of its users or none.";

function warningsOf({ rows, admins }: UserImport, isNew: (name: string) => boolean): string[] {
  const hashes = rows.filter(({ password }) => typeof password === "object").length;
  const bare = rows.filter(({ name, password }) => password === undefined && isNew(name)).length;
  return thoseThatApply([
    hashes > 0 &&
      `${counted(hashes, "user")} cannot log in by Kafka's SCRAM until the password is set again. Every other login works.`,
    bare > 0 && `${counted(bare, "user")} without a password can log in only by token or certificate.`,
    admins.length > 0 && `The file names ${counted(admins.length, "admin")}.`,
  ]);
}

export class UserImports {
  readonly jobs: NodeJobs<undefined>;

  constructor(private readonly broker: Broker) {
    this.jobs = new NodeJobs(broker, "import-users", NO_SUCH_JOB);
    broker.cluster.serve("users.import-job", (id: string) => this.jobs.find(id).job);
  }

  async start(request: ImportRequest, identity: Identity, caller: Caller): Promise<ImportOutcome> {
    const { access } = this.broker;
    const { format, file, ifExists = "refuse", dryRun = false } = request;
    const rows = await readUsers(format, file);
    await access.store.table.whenCurrent();
    const work = new UserImport(access, rows, ifExists);
    const warnings = warningsOf(work, (name) => !access.store.users.has(name));
    const outcome = { ...work.counts, admins: work.admins, dryRun, warnings, jobId: null };
    if (dryRun) return outcome;
    const owner = access.identityOfJob(identity);
    const run = (): Promise<void> => work.run(() => owner.requireCapability("administer"));
    if (work.toHash <= MAX_HASHES_IN_A_CALL) return run().then(() => outcome);

    const [running] = this.jobs.running();
    if (running) throw new BrokerError("OPERATION_REFUSED", `The import ${running.id} is still running`);
    const runAsJob = async (jobId: string): Promise<"done"> => {
      const error = await run().catch((failure: unknown) => failure);
      await access.audit.note(originOf(caller), "finishImport", null, {
        details: { jobId, ...work.counts },
        error,
      });
      if (error) throw error;
      return "done";
    };
    const progress = (): Pick<Job, "passwords"> => ({
      passwords: { total: work.toHash, hashed: work.hashed },
    });
    return { ...outcome, jobId: this.jobs.start(undefined, progress, runAsJob) };
  }

  async job(id: string, identity: Identity): Promise<Job> {
    identity.requireCapability("administer");
    return this.broker.cluster.call(this.jobs.nodeOf(id), "users.import-job", id);
  }
}
