/** From a CONNECT to a session, or to a refusal. */
import { randomUUID } from "node:crypto";
import type { IConnackPacket } from "mqtt-packet";
import type { Identity } from "../../../access/types";
import { messageOf } from "../../../common/errors";
import { ownerOf } from "../access/owner";
import type { Router } from "../publishing/router";
import { type ConnectRequest, type EndReason, MQTT3_EXPIRY_SECONDS } from "../sessions/types";
import { REASON } from "../wire/constants";
import type { Connect } from "../wire/control-packets";
import { MqttError } from "../wire/errors";
import { MAX_CLIENT_ID_BYTES, MAX_PACKET_BYTES, MAX_TOPIC_ALIASES, RECEIVE_MAXIMUM } from "../wire/limits";
import { TopicName } from "../wire/topic-name";

export const VERSION_NAMES = { 3: "3.1", 4: "3.1.1", 5: "5" } as const;

/** Why a session is taken from its connection. */
export const FAREWELLS: Record<EndReason, readonly [reasonCode: number, message: string]> = {
  takenOver: [REASON.sessionTakenOver, "Another connection has this client identifier now"],
  deleted: [REASON.administrativeAction, "An operator deleted the session"],
  lost: [REASON.serverBusy, "The cluster took this node for dead"],
};

/** Throws an MqttError if the node will not have the client, whoever it is. */
export function clientIdOf(connect: Connect): string {
  const { version, clientId, cleanStart } = connect;
  if (connect.hasAuthenticationMethod)
    throw new MqttError(REASON.badAuthenticationMethod, "This node has no enhanced authentication");
  if (clientId === "" && (version === 3 || (version === 4 && !cleanStart)))
    throw new MqttError(REASON.clientIdentifierNotValid, "This session needs a client identifier");
  if (Buffer.byteLength(clientId) > MAX_CLIENT_ID_BYTES)
    throw new MqttError(
      REASON.clientIdentifierNotValid,
      `A client identifier may have ${MAX_CLIENT_ID_BYTES} bytes`,
    );
  return clientId || `auto-${randomUUID()}`;
}

/** `identity` has the client id. Throws if the node will not have the will. */
export function requestOf(connect: Connect, identity: Identity, router: Router): ConnectRequest {
  const { version, cleanStart, will } = connect;
  if (will) identity.require("write", "topic", will.topic);
  try {
    if (will) router.checkStorable(TopicName.of(will.topic));
  } catch (error) {
    throw new MqttError(REASON.topicNameInvalid, `The will could not be stored. ${messageOf(error)}`);
  }
  const mqtt3Seconds = cleanStart ? 0 : MQTT3_EXPIRY_SECONDS;
  const expirySeconds = version === 5 ? connect.sessionExpirySeconds : mqtt3Seconds;
  const owner = ownerOf(identity);
  const userName = owner?.user ?? connect.userName;
  return { clientId: identity.claim.clientId as string, cleanStart, expirySeconds, userName, owner, will };
}

/** A client's 0, which means no limit, is above any maximum. */
export const keepAliveOf = (
  { version, keepAliveSeconds }: Connect,
  maxSeconds: number | undefined,
): number =>
  version === 5 && maxSeconds ? Math.min(keepAliveSeconds || maxSeconds, maxSeconds) : keepAliveSeconds;

export function connackPropertiesOf(
  connect: Connect,
  { clientId }: ConnectRequest,
  { keepAliveSeconds }: Pick<Connect, "keepAliveSeconds">,
): IConnackPacket["properties"] {
  return {
    receiveMaximum: RECEIVE_MAXIMUM,
    maximumPacketSize: MAX_PACKET_BYTES,
    topicAliasMaximum: MAX_TOPIC_ALIASES,
    ...(keepAliveSeconds !== connect.keepAliveSeconds && { serverKeepAlive: keepAliveSeconds }),
    ...(connect.clientId === "" && { assignedClientIdentifier: clientId }),
  };
}
