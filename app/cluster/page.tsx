import type { Metadata } from "next";

export { ClusterPage as default } from "@/components/cluster/cluster-page";

export const metadata: Metadata = { title: "Cluster" };
