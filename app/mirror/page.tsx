import type { Metadata } from "next";

export { MirrorPage as default } from "@/components/mirror/mirror-page";

export const metadata: Metadata = { title: "Mirror" };
