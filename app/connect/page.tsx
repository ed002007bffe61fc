import type { Metadata } from "next";

export { ConnectPage as default } from "@/components/connect/connect-page";

export const metadata: Metadata = { title: "Connect" };
