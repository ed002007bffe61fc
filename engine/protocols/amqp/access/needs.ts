/** What making a part of the topology needs, over AMQP and in the API alike. Each throws FORBIDDEN. */
import type { Identity } from "../../../access/types";
import { BrokerError } from "../../../common/errors";
import type { QueueRequest } from "../../../queues/types";
import type { Topics } from "../../../topics/types";
import type { ExchangeEntry } from "../topology/entries";
import type { BindingRequest, QueueData } from "../topology/types";

export type Ends = Pick<BindingRequest, "source" | "destinationType" | "destination">;

/** Only a pattern for every name matches it. */
const EVERY_QUEUE = "*";

/** No client can give a queue such a name, and nobody can guess one. */
export const SERVER_NAME_START = "amq.gen-";
export const isServerNamed = (name: string): boolean => name.startsWith(SERVER_NAME_START);

/** Its connection needs no rule for it. */
export const isPrivate = ({ name, owner }: QueueData): boolean => owner !== undefined && isServerNamed(name);

/** Whose rules a queue's dead letters must pass. An admin's queue belongs to the cluster, and outlasts the admin. */
export const declarerOf = (identity: Identity): string | undefined =>
  identity.isUnrestricted ? undefined : identity.user?.name;

/** The default exchange has no rules of its own: those of the queue that `routingKey` names apply. */
export function requireSending(
  identity: Identity,
  vhost: string,
  exchange: string,
  routingKey: string,
): void {
  if (exchange === "") identity.require("write", "topic", routingKey, vhost);
  else identity.require("write", "exchange", exchange, vhost);
}

export function requireBinding(identity: Identity, vhost: string, ends: Ends): void {
  identity.require("read", "exchange", ends.source, vhost);
  identity.require("write", ends.destinationType === "queue" ? "topic" : "exchange", ends.destination, vhost);
}

export function requireNewQueue(identity: Identity, topics: Topics, request: QueueRequest<QueueData>): void {
  const { data, namespace } = request;
  const { vhost, name, deadLetterExchange, deadLetterRoutingKey = EVERY_QUEUE } = data;
  if (!isPrivate(data)) {
    identity.require("manage", "topic", name, vhost);
    const isAttached = namespace === "default" && topics.find(name) !== undefined;
    if (isAttached || deadLetterExchange !== undefined) identity.require("read", "topic", name, vhost);
  }
  if (deadLetterExchange !== undefined)
    requireSending(identity, vhost, deadLetterExchange, deadLetterRoutingKey);
}

export function requireNewExchange(
  identity: Identity,
  vhost: string,
  { name, alternate }: ExchangeEntry,
): void {
  identity.require("manage", "exchange", name, vhost);
  if (alternate === undefined || identity.isUnrestricted) return;
  identity.require("read", "exchange", name, vhost);
  if (alternate === "")
    throw new BrokerError(
      "FORBIDDEN",
      "The default exchange leads to every queue, so only an admin may make it an alternate",
    );
  identity.require("write", "exchange", alternate, vhost);
}
