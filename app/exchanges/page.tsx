import type { Metadata } from "next";

export { ExchangesPage as default } from "@/components/exchanges/exchanges-page";

export const metadata: Metadata = { title: "Exchanges" };
