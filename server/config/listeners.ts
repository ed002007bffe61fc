/** Decides where each listener binds. With no users, one leaves loopback only when it is named. */
import { hostname } from "node:os";
import { addressMatcher } from "../../engine/common/address";
import { PROTOCOLS, type Protocol } from "../../engine/topics/types";
import { cannotStart } from "./load";
import type { Settings } from "./settings";

export interface Binding {
  readonly host: string;
  readonly port: number;
  readonly advertisedHost: string;
  /** Where this process can reach the listener. */
  readonly localHost: string;
}

export interface ListenerPlan extends Record<Protocol, Binding> {
  readonly anonymous: Protocol[];
  /** Beyond loopback. */
  readonly exposed: Protocol[];
  readonly warnings: string[];
}

const LOOPBACK = "127.0.0.1";

const isLoopbackAddress = addressMatcher(["127.0.0.0/8", "::1"]);

export const isLoopback = (host: string): boolean => host === "localhost" || isLoopbackAddress(host);
export const isWildcard = addressMatcher(["0.0.0.0", "::"]);

export const advertisedHostOf = ({ host, advertisedHost }: Settings): string =>
  advertisedHost ?? (isWildcard(host) ? hostname().toLowerCase() : host);

/** The listeners that may leave loopback only if there are users. */
export const needingUsers = ({ host, allowAnonymous }: Settings): Protocol[] =>
  isLoopback(host) ? [] : PROTOCOLS.filter((protocol) => !allowAnonymous.includes(protocol));

export function planListeners(settings: Settings, hasUsers: boolean): ListenerPlan {
  const { host, advertisedHost, allowAnonymous } = settings;
  const anonymous = PROTOCOLS.filter((protocol) => allowAnonymous.includes(protocol));
  const confined = hasUsers ? [] : needingUsers(settings);
  if (confined.length === PROTOCOLS.length) {
    cannotStart(
      `Refusing to listen on ${host}: there is no user, so anyone who reaches this node could read and ` +
        "delete its data. Set BRAIDMQ_ADMIN_PASSWORD to make the user admin, or accept that with " +
        "--allow-anonymous kafka,mqtt,amqp,http",
    );
  }
  if (advertisedHost && isWildcard(advertisedHost)) {
    cannotStart(
      `--advertised-host cannot be ${advertisedHost}: clients need a name or address to connect to`,
    );
  }
  for (const { advertisedHost } of settings.kafkaListener) {
    if (isWildcard(advertisedHost)) {
      cannotStart(
        `--kafka-listener cannot advertise ${advertisedHost}: clients need a name or address to connect to`,
      );
    }
  }

  const bind = (protocol: Protocol, port: number): Binding =>
    confined.includes(protocol)
      ? { host: LOOPBACK, port, advertisedHost: LOOPBACK, localHost: LOOPBACK }
      : {
          host,
          port,
          advertisedHost: advertisedHostOf(settings),
          localHost: isWildcard(host) ? LOOPBACK : host,
        };

  const warnings = [
    ...anonymous.map(
      (name) => `The ${name} listener takes no login: anyone who reaches it can read, write and delete`,
    ),
    ...confined.map(
      (name) =>
        `The ${name} listener stays on ${LOOPBACK}, since there is no user and --allow-anonymous does not name it`,
    ),
  ];
  return {
    kafka: bind("kafka", settings.kafkaPort),
    mqtt: bind("mqtt", settings.mqttPort),
    amqp: bind("amqp", settings.amqpPort),
    http: bind("http", settings.httpPort),
    anonymous,
    exposed: isLoopback(host) ? [] : PROTOCOLS.filter((protocol) => !confined.includes(protocol)),
    warnings,
  };
}
