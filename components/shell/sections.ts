import {
  Cable,
  Layers,
  LayoutDashboard,
  type LucideIcon,
  RadioTower,
  Server,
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
  { title: "MQTT", path: "/mqtt", Icon: RadioTower },
  { title: "Clients", path: "/clients", Icon: Cable },
  { title: "Cluster", path: "/cluster", Icon: Server },
];

/** A page of its own, outside the console's router. */
export const API_REFERENCE_PATH = "/api/docs";

export function sectionOf(pathname: string): Section | undefined {
  return SECTIONS.find(({ path }) => pathname === path || pathname.startsWith(`${path}/`));
}
