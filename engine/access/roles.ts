import { type Capability, ROLES, type Role } from "./types";

export const CAPABILITIES: Readonly<Record<Role, readonly Capability[]>> = {
  client: ["read", "write"],
  viewer: ["read", "view"],
  operator: ["read", "write", "view", "operate"],
  admin: ["read", "write", "view", "operate", "administer"],
};

export const rolesWith = (capability: Capability): Role[] =>
  ROLES.filter((role) => CAPABILITIES[role].includes(capability));
