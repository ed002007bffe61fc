import type { Metadata } from "next";

export { QueuesPage as default } from "@/components/queues/queues-page";

export const metadata: Metadata = { title: "Queues" };
