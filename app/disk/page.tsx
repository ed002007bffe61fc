import type { Metadata } from "next";

export { DiskPage as default } from "@/components/disk/disk-page";

export const metadata: Metadata = { title: "Disk" };
