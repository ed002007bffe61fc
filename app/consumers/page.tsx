import type { Metadata } from "next";

export { ConsumersPage as default } from "@/components/consumers/consumers-page";

export const metadata: Metadata = { title: "Consumers" };
