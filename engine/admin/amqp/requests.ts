/** The API's fields, as a client would have sent them. */
import { BrokerError } from "../../common/errors";
import { shortString, tableOfJson } from "../../protocols/amqp/topology/json-table";
import { cleanName } from "../../protocols/amqp/topology/refusals";
import type { BindingRequest, ExchangeRequest, QueueDeclaration } from "../../protocols/amqp/topology/types";
import type { BindingFields, Definitions } from "./types";

export function declarationOf(fields: Definitions["queues"][number]): QueueDeclaration {
  const { durable, autoDelete, policy } = fields;
  if (cleanName(fields.name) === "") throw new BrokerError("INVALID_ARGUMENT", "A queue needs a name");
  const tables = { arguments: tableOfJson(fields.arguments), policy: policy && tableOfJson(policy) };
  return { name: shortString(fields.name, "The name"), durable, autoDelete, exclusive: false, ...tables };
}

export function exchangeRequestOf(fields: Definitions["exchanges"][number]): ExchangeRequest {
  const { type, durable, autoDelete, internal, policy } = fields;
  const tables = { arguments: tableOfJson(fields.arguments), policy: policy && tableOfJson(policy) };
  return { name: shortString(fields.name, "The name"), type, durable, autoDelete, internal, ...tables };
}

export function bindingRequestOf(fields: BindingFields): BindingRequest {
  const { source, destinationType, destination } = fields;
  const routingKey = shortString(fields.routingKey, "The routing key");
  return { source, destinationType, destination, routingKey, arguments: tableOfJson(fields.arguments) };
}
