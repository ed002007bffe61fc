import type { Metadata } from "next";

export { SessionPage as default } from "@/components/mqtt/session-page";

export async function generateMetadata({ params }: { params: Promise<{ id: string }> }): Promise<Metadata> {
  return { title: (await params).id };
}
