/**
 * Who wrote a record, in its attributes byte, which Kafka leaves unused: its clients write 0 there and ignore
 * what they read. So it costs no space, and a client that copies a record does not copy it.
 *
 *   bits 0-1  the protocol: 0 Kafka, 1 MQTT, 2 AMQP, 3 HTTP
 *   bits 2-7  the protocol's own. MQTT has the QoS of the publish in bits 2-3
 */
export const WRITER = { kafka: 0, mqtt: 1, amqp: 2, http: 3 } as const;
export const WRITER_MASK = 0b11;

export const mqttAttributes = (qos: number): number => WRITER.mqtt | (qos << 2);
export const mqttQosOf = (attributes: number): number => (attributes >> 2) & 0b11;
