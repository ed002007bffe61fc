/**
 * Who wrote a record, in its attributes byte, which Kafka leaves unused: its clients write 0 there and ignore
 * what they read. So it costs no space, and a client that copies a record does not copy it. What a producer
 * writes there all the same is cleared, by `checkRecords` or as its batch is decompressed, so the byte can be trusted.
 *
 *   bits 0-1  the protocol: 0 Kafka, 1 MQTT, 2 AMQP, 3 HTTP
 *   bit 2     MQTT: a relay passes it on to subscribers, as it does all that other protocols write
 *   bit 3     always 0, since librdkafka would take the record's timestamp for the broker's
 *   bits 4-5  MQTT: the QoS of the publish. AMQP: the marks of a dead letter
 */
export const WRITER = { kafka: 0, mqtt: 1, amqp: 2, http: 3 } as const;
export const WRITER_MASK = 0b11;
export const MQTT_RELAYED = 0b100;

export const mqttAttributes = (qos: number): number => WRITER.mqtt | (qos << 4);
export const mqttQosOf = (attributes: number): number => (attributes >> 4) & 0b11;
