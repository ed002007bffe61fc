/** Brokers that the user runs, and names by their address. */
import type { Fixture } from "../harness/types";
import type { Endpoint } from "./types";

function given(subject: string, setting: "mqttPeer" | "amqpPeer") {
  const start: Fixture<Endpoint> = async ({ settings }) => {
    const address = settings[setting];
    if (!address) throw new Error(`Give its address with --${subject}`);
    return { ...address, pid: [] };
  };
  return { subject, setting, start };
}

export const MQTT_PEER = given("mqtt-peer", "mqttPeer");
export const AMQP_PEER = given("amqp-peer", "amqpPeer");
export const GIVEN_PEERS = [MQTT_PEER, AMQP_PEER];
