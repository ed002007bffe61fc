/** Jobs that run on one node, which keeps their progress in memory. A job's id names its kind and that node. */
import { randomUUID } from "node:crypto";
import type { Identity } from "../access/types";
import { BrokerError, messageOf } from "../common/errors";
import type { Broker } from "../types";
import type { Job } from "./cluster/types";
import { isLive } from "./live-nodes";

const MAX_ENDED_JOBS = 100;

/** Undefined for the id of another kind of job. */
export type FindJob = (id: string, identity: Identity) => Promise<Job> | undefined;

type Progress = Pick<Job, "messages" | "passwords" | "replay">;

interface Run<Subject> {
  readonly subject: Subject;
  state: Job["state"];
  blockers: string[];
  progress(): Progress;
}

/** `Subject` is what tells who may see a job. It stays in memory after the job has ended. */
export class NodeJobs<Subject> {
  private readonly runs = new Map<string, Run<Subject>>();
  private readonly idPattern: RegExp;

  /** `unknown` is the refusal of an id that no node knows. */
  constructor(
    private readonly broker: Broker,
    private readonly kind: Job["kind"],
    private readonly unknown: string,
  ) {
    this.idPattern = new RegExp(`^${kind}-(\\d+)-[\\w-]+$`);
  }

  isOwn(id: string): boolean {
    return this.idPattern.test(id);
  }

  /** The node to ask about a job. */
  nodeOf(id: string): number {
    const node = Number(this.idPattern.exec(id)?.[1]);
    if (node !== this.broker.nodeId && !isLive(this.broker.cluster, node)) throw this.forgotten();
    return node;
  }

  running(): { id: string; subject: Subject }[] {
    return [...this.runs].flatMap(([id, { state, subject }]) => (state === "running" ? { id, subject } : []));
  }

  /** Returns the job's id. */
  start(
    subject: Subject,
    progress: () => Progress,
    work: (id: string) => Promise<"done" | "cancelled">,
  ): string {
    const ended = [...this.runs].filter(([, { state }]) => state !== "running");
    for (const [id] of ended.slice(0, -MAX_ENDED_JOBS)) this.runs.delete(id);
    const id = `${this.kind}-${this.broker.nodeId}-${randomUUID()}`;
    const run: Run<Subject> = { subject, state: "running", blockers: [], progress };
    this.runs.set(id, run);
    work(id).then(
      (state) => end(run, state, []),
      (error) => end(run, "failed", [messageOf(error)]),
    );
    return id;
  }

  /** A job that its caller may not see is refused as one that does not exist. */
  find(id: string, isSeen: (subject: Subject) => boolean = () => true): { job: Job; subject: Subject } {
    const run = this.runs.get(id);
    if (!run || !isSeen(run.subject)) throw this.forgotten();
    const { subject, state, blockers } = run;
    return {
      job: { id, kind: this.kind, state, groupsLeft: 0, bytesLeft: 0, blockers, ...run.progress() },
      subject,
    };
  }

  private forgotten(): BrokerError {
    return new BrokerError("JOB_NOT_FOUND", this.unknown);
  }
}

/** Only the last figures are kept, since the work may hold much, such as a file of passwords. */
function end(run: Run<unknown>, state: Job["state"], blockers: string[]): void {
  const last = run.progress();
  Object.assign(run, { state, blockers, progress: () => last });
}
