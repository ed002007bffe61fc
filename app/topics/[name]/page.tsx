import type { Metadata } from "next";

export { TopicPage as default } from "@/components/topic/topic-page";

export async function generateMetadata({ params }: { params: Promise<{ name: string }> }): Promise<Metadata> {
  return { title: (await params).name };
}
