/** Who a `connection.start-ok` is from. */
import type { Identity } from "../../../access/types";
import { BrokerError } from "../../../common/errors";
import type { Connection } from "../../socket/connection";
import type { AmqpNode } from "../connection/context";
import { AmqpError } from "../wire/errors";
import { decodeTable, textOf } from "../wire/field-table";

export const GUEST = "guest";

export interface Credentials {
  readonly user: string;
  /** Absent for the name in a verified certificate. */
  readonly password: Buffer | undefined;
}

/** Clients take the first that they know, and one that was given a password means to use it. */
export const mechanismsFor = ({ certificateName }: Connection): string =>
  certificateName === undefined ? "PLAIN AMQPLAIN" : "PLAIN AMQPLAIN EXTERNAL";

export function credentialsIn(
  mechanism: string,
  response: Buffer,
  { certificateName }: Connection,
): Credentials {
  if (mechanism === "EXTERNAL" && certificateName !== undefined)
    return { user: certificateName, password: undefined };
  const [user, password] = fieldsIn(mechanism, response);
  if (user === undefined || password === undefined)
    throw new AmqpError("SYNTAX_ERROR", `the ${mechanism} response lacks a user or a password`);
  return { user, password: Buffer.from(password) };
}

function fieldsIn(mechanism: string, response: Buffer): (string | undefined)[] {
  if (mechanism === "PLAIN") return response.toString().split("\0").slice(1);
  if (mechanism !== "AMQPLAIN")
    throw new AmqpError("COMMAND_INVALID", `unknown authentication mechanism '${mechanism}'`);
  const table = decodeTable(response);
  return [textOf(table.get("LOGIN")), textOf(table.get("PASSWORD"))];
}

/** AMQP has no way to give no login, so `guest` stands for that. Absent if `logIn` has to decide. */
export function withoutLogin(
  { broker, takesAnyLogin }: AmqpNode,
  { user, password }: Credentials,
): Identity | undefined {
  const { isKnown, isUnclaimed, users } = broker.access.store;
  const isGuest = user === GUEST && password?.toString() === GUEST && !users.has(GUEST);
  const isUnchecked = isUnclaimed && (takesAnyLogin || password === undefined);
  return isKnown && (isGuest || isUnchecked) ? broker.access.anonymous("amqp") : undefined;
}

export async function logIn(
  node: AmqpNode,
  address: string,
  mechanism: string,
  credentials: Credentials,
): Promise<Identity> {
  const { access } = node.broker;
  const { user, password } = credentials;
  const door = { protocol: "amqp", address } as const;
  await access.whenKnown();
  try {
    return (
      withoutLogin(node, credentials) ??
      (await (password
        ? access.logins.withPassword(door, user, password)
        : access.logins.withCertificate(door, user)))
    );
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
    const isWrong = error.code === "UNAUTHENTICATED";
    if (!isWrong && error.code !== "TOO_MANY_ATTEMPTS") throw error;
    const more = isWrong ? "For details see the broker logfile." : error.message;
    throw new AmqpError(
      "ACCESS_REFUSED",
      `Login was refused using authentication mechanism ${mechanism}. ${more}`,
    );
  }
}
