import type { Metadata } from "next";

export { VhostsPage as default } from "@/components/amqp/vhosts-page";

export const metadata: Metadata = { title: "Virtual hosts" };
