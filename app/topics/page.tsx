import type { Metadata } from "next";

export { TopicsPage as default } from "@/components/topics/topics-page";

export const metadata: Metadata = { title: "Topics" };
