import type { ExchangeEntry, HostEntry, MatchType } from "./entries";

export const DEFAULT_HOST: HostEntry = { id: "root", name: "/", defaultQueueType: "classic" };

const TYPES: Readonly<Record<string, MatchType>> = {
  "": "direct",
  "amq.direct": "direct",
  "amq.fanout": "fanout",
  "amq.headers": "headers",
  "amq.match": "headers",
  "amq.rabbitmq.trace": "topic",
  "amq.topic": "topic",
};

export const isBuiltIn = (exchangeName: string): boolean => Object.hasOwn(TYPES, exchangeName);

/** Stored bindings hold these ids. */
export const builtInExchangesOf = ({ id: hostId }: HostEntry): ExchangeEntry[] =>
  Object.entries(TYPES).map(([name, type]) => ({
    id: `${hostId}:${name}`,
    hostId,
    name,
    type,
    matchType: type,
    durable: true,
    autoDelete: false,
    internal: name === "amq.rabbitmq.trace",
    arguments: "",
  }));
