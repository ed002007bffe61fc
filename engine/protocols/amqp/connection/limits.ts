const MIB = 1024 * 1024;

/** What `connection.tune` proposes, and the most that a client may choose. */
export const MAX_FRAME_BYTES = 128 * 1024;
export const MAX_CHANNELS = 2047;
export const HEARTBEAT_SECONDS = 60;
export const MIN_FRAME_BYTES = 4096;

export const MAX_FRAME_BYTES_BEFORE_TUNING = 8192;
export const HANDSHAKE_MS = 10_000;
export const MAX_BODY_BYTES = 16 * MIB;
export const MAX_CONSUMERS_PER_CHANNEL = 10_000;

/** The rest are for each connection. Published and not yet committed: */
export const MAX_IN_FLIGHT_BYTES = 8 * MIB;
/** Messages that have come in part, and open transactions. */
export const MAX_UNFINISHED_BYTES = 128 * MIB;
/** Frames that wait for their channel, while those of other channels and acks go on. */
export const MAX_PARKED_BYTES = 8 * MIB;
/** While the node's connections are short of memory. */
export const MAX_PARKED_BYTES_WHEN_SHORT = 64 * 1024;
/** Deliveries pause while the client has this much to read. */
export const DELIVERY_WINDOW_BYTES = 512 * 1024;
/** Direct replies have no queue to wait in, and are dropped instead. */
export const REPLY_WINDOW_BYTES = 8 * MIB;
/** Above what deliveries can reach, so that they never keep a client's own frames from being read. */
export const MAX_UNSENT_BYTES = REPLY_WINDOW_BYTES + MAX_BODY_BYTES + MIB;
