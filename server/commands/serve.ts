/** Runs a node, and prints its addresses. */
import { type Flags, loadSettings } from "../config/load";
import type { Addresses } from "../node/addresses";
import { runNode } from "../node/run-node";

export const READY_MESSAGE = "BraidMQ is ready";

export async function serve(flags: Flags, mode: { demo: boolean; dev: boolean }): Promise<never> {
  return runNode(await loadSettings(flags, process.env), {
    ...mode,
    // The addresses are printed at every log level.
    onReady(addresses, logger) {
      if (process.stdout.isTTY) process.stdout.write(banner(addresses));
      else logger.child({}, { level: "info" }).info(addresses, READY_MESSAGE);
    },
  });
}

export const tlsNote = (isOn: boolean | undefined): string => (isOn ? " (TLS)" : "");

function banner({
  httpUrl,
  kafkaAddress,
  mqttAddress,
  amqpAddress,
  peerAddress,
  tls,
  peerTls,
  dataDir,
}: Addresses): string {
  return `
  BraidMQ is ready

  Console  ${httpUrl}
  API      ${httpUrl}/api/docs
  Kafka    ${kafkaAddress}${tlsNote(tls)}
  MQTT     ${mqttAddress}${tlsNote(tls)}
  AMQP     ${amqpAddress}${tlsNote(tls)}${peerAddress ? `\n  Peers    ${peerAddress}${tlsNote(peerTls)}` : ""}
  Data     ${dataDir}

`;
}
