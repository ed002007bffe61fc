import {
  Cable,
  CloudUpload,
  FolderTree,
  HardDrive,
  Inbox,
  Layers,
  LayoutDashboard,
  type LucideIcon,
  Plug,
  RadioTower,
  Server,
  ShieldCheck,
  Split,
  UsersRound,
} from "lucide-react";
import type { Capability } from "@/engine/admin/types";
import { useAccount } from "../account/account";

export interface Section {
  readonly title: string;
  readonly path: string;
  readonly Icon: LucideIcon;
  /** It is not offered to a role that lacks this. */
  readonly needs?: Capability;
}

/** It stands at the sidebar's foot, with the API's reference. */
export const CONNECT_PATH = "/connect";

export const SECTIONS: readonly Section[] = [
  { title: "Overview", path: "/", Icon: LayoutDashboard },
  { title: "Topics", path: "/topics", Icon: Layers },
  { title: "Consumers", path: "/consumers", Icon: UsersRound },
  { title: "Queues", path: "/queues", Icon: Inbox },
  { title: "Exchanges", path: "/exchanges", Icon: Split },
  { title: "MQTT", path: "/mqtt", Icon: RadioTower },
  { title: "Clients", path: "/clients", Icon: Cable },
  { title: "Cluster", path: "/cluster", Icon: Server },
  { title: "Mirror", path: "/mirror", Icon: CloudUpload },
  { title: "Access", path: "/access", Icon: ShieldCheck },
  { title: "Connect", path: CONNECT_PATH, Icon: Plug },
];

/** With those that the sidebar leaves out. */
export const PAGES: readonly Section[] = [
  ...SECTIONS,
  { title: "Disk", path: "/disk", Icon: HardDrive },
  { title: "Virtual hosts", path: "/vhosts", Icon: FolderTree },
];

/** A page of its own, outside the console's router. */
export const API_REFERENCE_PATH = "/api/docs";

export function sectionOf(pathname: string): Section | undefined {
  return PAGES.find(({ path }) => pathname === path || pathname.startsWith(`${path}/`));
}

export function useOffered<Entry extends Section>(sections: readonly Entry[]): Entry[] {
  const account = useAccount();
  return sections.filter(({ needs }) => !needs || account?.capabilities.includes(needs));
}
