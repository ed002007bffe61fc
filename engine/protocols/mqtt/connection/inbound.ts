/** One connection's PUBLISH and PUBREL packets, up to its publisher. */
import type { Identity } from "../../../access/types";
import { MAX_NAME_BYTES } from "../../../topics/settings";
import type { Connection } from "../../socket/connection";
import { Permit } from "../access/permit";
import { Publisher, type PublisherClient } from "../publishing/publisher";
import type { Destination } from "../publishing/router";
import { REASON, type Version } from "../wire/constants";
import { MqttError, violation } from "../wire/errors";
import { MAX_TOPIC_ALIASES, RECEIVE_MAXIMUM } from "../wire/limits";
import { PublishPacket } from "../wire/publish-packet";
import type { MqttNode } from "./types";

/** What a packet in flight is taken to cost besides its bytes. */
const PACKET_OVERHEAD_BYTES = 64;
const EXCHANGE_OVERHEAD_BYTES = 2048;

const packet = new PublishPacket();

export class Inbound {
  readonly publisher: Publisher;
  private readonly permit: Permit;
  private last: Destination | undefined;
  private aliases: Map<number, Destination> | undefined;
  /** The packet ids at QoS 2 that have come on this connection and await their PUBREL. Only in MQTT 5. */
  private unreleased: Set<number> | undefined;

  constructor(
    node: MqttNode,
    private readonly socket: Connection,
    identity: Identity,
    private readonly version: Version,
    client: PublisherClient,
  ) {
    this.permit = new Permit(node.broker.access, identity, "write");
    this.publisher = new Publisher(node, node.broker.queues.outlet("mqtt"), client);
  }

  /** False if the packet must wait. */
  onPublish(bytes: Buffer, start: number, end: number): boolean {
    const { publisher } = this;
    if (publisher.isFull) return false;
    const { qos, retain, packetId } = packet.read(bytes, start, end, this.version);
    const destination = packet.alias < 0 ? this.named() : this.aliased();
    const reservedBytes =
      end - start + (qos === 2 || retain ? EXCHANGE_OVERHEAD_BYTES : PACKET_OVERHEAD_BYTES);
    if (!this.socket.reserve(reservedBytes)) return false;
    this.socket.rate?.charge(1, end - start);
    if (qos === 2 && this.version === 5) this.countUnreleased(packetId);
    if (this.permit.covers(destination.name)) publisher.publish(destination, packet, packetId, reservedBytes);
    else
      publisher.forbid(destination, packet, packetId, reservedBytes, this.permit.refusalOf(destination.name));
    return true;
  }

  onRelease(packetId: number): boolean {
    if (this.publisher.isBehind || !this.socket.reserve(EXCHANGE_OVERHEAD_BYTES)) return false;
    this.forget(packetId);
    this.publisher.release(packetId, EXCHANGE_OVERHEAD_BYTES);
    return true;
  }

  /** No PUBREL follows a refusal. */
  forget(packetId: number): void {
    this.unreleased?.delete(packetId);
  }

  private countUnreleased(packetId: number): void {
    this.unreleased ??= new Set();
    if (this.unreleased.add(packetId).size > RECEIVE_MAXIMUM)
      throw new MqttError(
        REASON.receiveMaximumExceeded,
        `More than ${RECEIVE_MAXIMUM} messages await their PUBREL`,
      );
  }

  private named(): Destination {
    const { bytes, topicStart, topicEnd } = packet;
    if (this.last?.name.isAt(bytes, topicStart, topicEnd)) return this.last;
    if (topicStart === topicEnd) throw violation("PUBLISH needs a topic name or a topic alias");
    this.last = this.publisher.router.destinationAt(bytes, topicStart, topicEnd);
    return this.last;
  }

  private aliased(): Destination {
    const { alias } = packet;
    if (alias === 0 || alias > MAX_TOPIC_ALIASES)
      throw new MqttError(
        REASON.topicAliasInvalid,
        `A topic alias is from 1 to ${MAX_TOPIC_ALIASES}, and this is ${alias}`,
      );
    if (packet.topicEnd - packet.topicStart > MAX_NAME_BYTES)
      throw new MqttError(
        REASON.topicNameInvalid,
        `A topic name cannot be longer than ${MAX_NAME_BYTES} bytes`,
      );
    this.aliases ??= new Map();
    if (packet.topicEnd > packet.topicStart) this.aliases.set(alias, this.named());
    const destination = this.aliases.get(alias);
    if (!destination) throw violation(`Topic alias ${alias} has not been set on this connection`);
    return destination;
  }
}
