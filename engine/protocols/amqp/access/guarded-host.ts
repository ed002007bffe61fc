/** A virtual host as one user may use it. Rights come first, so a refusal is the same whether or not a name exists. */
import type { Identity, Permission } from "../../../access/types";
import { hasCode } from "../../../common/errors";
import type { Targets } from "../../../queues/types";
import type { Broker } from "../../../types";
import { selectedKeysOf } from "../routing/routing-keys";
import { refuseDefaultEnds } from "../topology/bindings";
import { cleanName, refuseDefaultExchange } from "../topology/refusals";
import type {
  AmqpQueue,
  BindingRequest,
  DeclaredQueue,
  ExchangeRequest,
  HostSession,
  QueueDeclaration,
} from "../topology/types";
import type { FieldTable } from "../wire/field-table";
import {
  declarerOf,
  isPrivate,
  isServerNamed,
  requireBinding,
  requireNewExchange,
  requireNewQueue,
  requireSending,
  SERVER_NAME_START,
} from "./needs";

const MAX_REMEMBERED = 1_024;

/** Whether an attempt changes what lasts. A refusal is audited anyway. */
interface Attempt {
  target: string;
  isAudited: boolean;
  /** Runs `change`, once the audit log has the intent if it `lasts`. */
  begin<Result>(lasts: boolean, change: () => Promise<Result>): Promise<Result>;
}

export class GuardedHost {
  readonly vhost: string;
  private version = -1;
  private isUnrestricted = false;
  /** What it may publish to at `version`. */
  private writable: Record<"exchanges" | "queues", Set<string>> | undefined;

  constructor(
    private readonly broker: Broker,
    private readonly host: HostSession,
    readonly identity: Identity,
    private readonly address: string,
  ) {
    this.vhost = host.vhost;
  }

  declareExchange(request: ExchangeRequest): Promise<void> {
    const { identity, vhost } = this;
    const name = cleanName(request.name);
    return this.audited("createExchange", name, { type: request.type }, (attempt) => {
      if (!identity.allows("describe", "exchange", name, vhost)) this.requireExchange("manage", name);
      const creates = !this.host.hasExchange(name) && identity.allows("manage", "exchange", name, vhost);
      return attempt.begin(creates, () =>
        this.host.declareExchange(request, (planned) => {
          requireNewExchange(identity, vhost, planned);
          attempt.isAudited = true;
        }),
      );
    });
  }

  checkExchange(name: string): Promise<void> {
    this.requireExchange("describe", cleanName(name));
    return this.host.checkExchange(name);
  }

  deleteExchange(givenName: string, only: { ifUnused: boolean }): Promise<void> {
    const name = cleanName(givenName);
    return this.audited("deleteExchange", name, {}, (attempt) => {
      this.requireExchange("manage", name);
      attempt.isAudited = this.host.hasExchange(name);
      return attempt.begin(attempt.isAudited, () => this.host.deleteExchange(name, only));
    });
  }

  bind(request: BindingRequest): Promise<void> {
    return this.changeBinding("bind", request);
  }

  unbind(request: BindingRequest): Promise<void> {
    return this.changeBinding("unbind", request);
  }

  declareQueue(request: QueueDeclaration): Promise<DeclaredQueue> {
    const { identity, vhost } = this;
    const name = cleanName(request.name);
    return this.audited("createQueue", name, {}, (attempt) => {
      if (name !== "" && !identity.allows("describe", "topic", name, vhost))
        this.requireQueue("manage", name);
      const lasts = !request.exclusive && !request.autoDelete;
      const mayManage = identity.allows("manage", "topic", name || SERVER_NAME_START, vhost);
      return attempt.begin(lasts && !this.host.findQueue(name) && mayManage, () =>
        this.host.declareQueue({ ...request, declarer: declarerOf(identity) }, (planned) => {
          attempt.target = planned.data.name;
          requireNewQueue(identity, this.broker.topics, planned);
          attempt.isAudited = lasts;
        }),
      );
    });
  }

  checkQueue(name: string): Promise<DeclaredQueue> {
    this.requireQueue("describe", cleanName(name));
    return this.host.checkQueue(name);
  }

  deleteQueue(name: string, only: { ifUnused: boolean; ifEmpty: boolean }): Promise<number> {
    return this.changeQueue("deleteQueue", cleanName(name), () => this.host.deleteQueue(name, only));
  }

  purgeQueue(name: string): Promise<number> {
    return this.changeQueue("purgeQueue", cleanName(name), () => this.host.purgeQueue(name));
  }

  /** To read from. */
  queue(name: string): AmqpQueue {
    this.requireQueue("read", cleanName(name));
    return this.host.queue(name);
  }

  /** Of one that `queue` gave. Undefined while it may still be read. */
  whyNotReadable({ data }: AmqpQueue): string | undefined {
    if (isPrivate(data)) return undefined;
    const { allowed, reason } = this.identity.decide({
      action: "read",
      resource: "topic",
      name: data.name,
      vhost: this.vhost,
    });
    return allowed ? undefined : reason;
  }

  route(exchange: string, routingKey: string, headers: FieldTable | undefined): Targets {
    this.requireWriting(exchange, routingKey);
    if (headers && exchange === "") for (const key of selectedKeysOf(headers)) this.requireWriting("", key);
    return this.host.route(exchange, routingKey, headers);
  }

  requireWriting(exchange: string, routingKey: string): void {
    const { identity, vhost } = this;
    const { version } = this.broker.access;
    if (version !== this.version) {
      this.version = version;
      this.isUnrestricted = identity.isUnrestricted;
      this.writable = undefined;
    }
    if (this.isUnrestricted) return;
    this.writable ??= { exchanges: new Set(), queues: new Set() };
    const known = exchange === "" ? this.writable.queues : this.writable.exchanges;
    const name = exchange || routingKey;
    if (known.has(name)) return;
    if (exchange !== "" || !this.takesReplies(name)) requireSending(identity, vhost, exchange, routingKey);
    if (known.size >= MAX_REMEMBERED) known.clear();
    known.add(name);
  }

  readsHeaders(exchange: string): boolean {
    return this.host.readsHeaders(exchange);
  }

  close(): Promise<void> {
    return this.host.close();
  }

  /** To know its name is to have been asked for a reply. A caller that has left must not cost a server its channel. */
  private takesReplies(name: string): boolean {
    if (!isServerNamed(name)) return false;
    const queue = this.host.findQueue(name);
    return !queue || isPrivate(queue.data);
  }

  private isOwn(name: string): boolean {
    return isServerNamed(name) && this.host.findQueue(name)?.data.owner === this.host.id;
  }

  private isLasting(name: string): boolean {
    const queue = this.host.findQueue(name);
    return queue !== undefined && queue.data.owner === undefined && !queue.rules.autoDelete;
  }

  private requireQueue(action: Permission["action"], name: string): void {
    if (!this.isOwn(name)) this.identity.require(action, "topic", name, this.vhost);
  }

  private requireExchange(action: Permission["action"], name: string): void {
    refuseDefaultExchange(name);
    this.identity.require(action, "exchange", name, this.vhost);
  }

  private changeQueue(action: string, name: string, change: () => Promise<number>): Promise<number> {
    return this.audited(action, name, {}, (attempt) => {
      this.requireQueue("manage", name);
      attempt.isAudited = this.isLasting(name);
      return attempt.begin(attempt.isAudited, change);
    });
  }

  private changeBinding(change: "bind" | "unbind", request: BindingRequest): Promise<void> {
    const { destinationType, routingKey } = request;
    const ends = {
      source: cleanName(request.source),
      destinationType,
      destination: cleanName(request.destination),
    };
    const isToQueue = destinationType === "queue";
    const action = change === "bind" ? "createBinding" : "deleteBinding";
    return this.audited(action, ends.source, { ...ends, routingKey }, (attempt) => {
      refuseDefaultEnds(request);
      if (isToQueue && this.isOwn(ends.destination)) this.requireExchange("read", ends.source);
      else requireBinding(this.identity, this.vhost, ends);
      attempt.isAudited =
        (!isToQueue || this.isLasting(ends.destination)) &&
        this.host.hasBinding(request) === (change === "unbind");
      return attempt.begin(attempt.isAudited, () => this.host[change](request));
    });
  }

  private async audited<Result>(
    action: string,
    target: string,
    details: object,
    run: (attempt: Attempt) => Promise<Result>,
  ): Promise<Result> {
    const { identity, address, vhost } = this;
    const { audit } = this.broker.access;
    const origin = { identity, address };
    const facts = { vhost, ...details };
    let intent: string | undefined;
    const attempt: Attempt = {
      target,
      isAudited: false,
      async begin(lasts, change) {
        if (lasts && identity.user) intent = await audit.intend(origin, action, target, facts);
        return change();
      },
    };
    const note = (error?: unknown): Promise<void> =>
      attempt.isAudited || hasCode(error, "FORBIDDEN")
        ? audit.note(origin, action, attempt.target, { details: facts, error, intent })
        : audit.withdraw(intent);
    try {
      const result = await run(attempt);
      const noted = note();
      // With nobody to hold to account, the answer does not wait for a second write.
      if (identity.user) await noted;
      return result;
    } catch (error) {
      await note(error);
      throw error;
    }
  }
}
