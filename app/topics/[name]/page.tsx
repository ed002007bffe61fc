import type { Metadata } from "next";
import { decodeName } from "@/components/data/paths";

export { TopicPage as default } from "@/components/topic/topic-page";

export async function generateMetadata({ params }: { params: Promise<{ name: string }> }): Promise<Metadata> {
  return { title: decodeName((await params).name) };
}
