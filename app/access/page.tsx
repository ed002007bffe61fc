import type { Metadata } from "next";

export { AccessPage as default } from "@/components/access/access-page";

export const metadata: Metadata = { title: "Access" };
