import type { Metadata } from "next";

export { GroupPage as default } from "@/components/consumers/group-page";

export async function generateMetadata({ params }: { params: Promise<{ id: string }> }): Promise<Metadata> {
  return { title: (await params).id };
}
