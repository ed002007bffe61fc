import type { Metadata } from "next";

export { QueuePage as default } from "@/components/queues/queue-page";

export async function generateMetadata({ params }: { params: Promise<{ name: string }> }): Promise<Metadata> {
  return { title: (await params).name };
}
