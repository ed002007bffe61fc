import type { Metadata } from "next";

export { MqttPage as default } from "@/components/mqtt/mqtt-page";

export const metadata: Metadata = { title: "MQTT" };
