/** The API's fields, as a client would have sent them. */
import { shortString, tableOfJson } from "../../protocols/amqp/topology/json-table";
import type { BindingRequest, ExchangeRequest, QueueDeclaration } from "../../protocols/amqp/topology/types";
import type { BindingFields, Definitions } from "./types";

export function declarationOf(fields: Definitions["queues"][number]): QueueDeclaration {
  const { durable, autoDelete, policy } = fields;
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
