/** What one client may ask of a node. */
const KIB = 1024;
const MIB = 1024 * KIB;

/** A topic's default `maxMessageBytes`. */
export const MAX_PACKET_BYTES = 16 * MIB;
/** Of any packet but PUBLISH, and so all that a client can send before it is known. */
export const MAX_CONTROL_PACKET_BYTES = 256 * KIB;
export const CONNECT_TIMEOUT_MS = 10_000;
export const MAX_CLIENT_ID_BYTES = 512;
/** As long as a topic's name may be. */
export const MAX_FILTER_BYTES = KIB;
export const MAX_SUBSCRIPTIONS = 100_000;
/** In each direction. */
export const MAX_TOPIC_ALIASES = 1024;
/** Some clients ignore it, so it is high, and at QoS 1 a pause of the socket stands in for it. */
export const RECEIVE_MAXIMUM = 32_768;
