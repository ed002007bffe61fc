import type { Metadata } from "next";

export { ExchangePage as default } from "@/components/exchanges/exchange-page";

export async function generateMetadata({ params }: { params: Promise<{ name: string }> }): Promise<Metadata> {
  return { title: (await params).name };
}
