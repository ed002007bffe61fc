import {
  Cable,
  FolderTree,
  Inbox,
  Layers,
  LayoutDashboard,
  type LucideIcon,
  RadioTower,
  Server,
  Split,
  UsersRound,
} from "lucide-react";

export interface Section {
  readonly title: string;
  readonly path: string;
  readonly Icon: LucideIcon;
}

export const SECTIONS: readonly Section[] = [
  { title: "Overview", path: "/", Icon: LayoutDashboard },
  { title: "Topics", path: "/topics", Icon: Layers },
  { title: "Consumers", path: "/consumers", Icon: UsersRound },
  { title: "Queues", path: "/queues", Icon: Inbox },
  { title: "Exchanges", path: "/exchanges", Icon: Split },
  { title: "MQTT", path: "/mqtt", Icon: RadioTower },
  { title: "Clients", path: "/clients", Icon: Cable },
  { title: "Cluster", path: "/cluster", Icon: Server },
];

/** With those that the sidebar leaves out. */
export const PAGES: readonly Section[] = [
  ...SECTIONS,
  { title: "Virtual hosts", path: "/vhosts", Icon: FolderTree },
];

/** A page of its own, outside the console's router. */
export const API_REFERENCE_PATH = "/api/docs";

export function sectionOf(pathname: string): Section | undefined {
  return PAGES.find(({ path }) => pathname === path || pathname.startsWith(`${path}/`));
}
