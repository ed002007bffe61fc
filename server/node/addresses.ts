/** Where a node serves. These are also the fields of the log line that says it is ready. */
export interface Addresses {
  readonly httpUrl: string;
  readonly httpPort: number;
  readonly kafkaAddress: string;
  readonly mqttAddress: string;
  readonly amqpAddress: string;
  readonly peerAddress: string | undefined;
  /** For every listener but the peers'. */
  readonly tls: boolean;
  readonly peerTls: boolean | undefined;
  readonly dataDir: string;
}
