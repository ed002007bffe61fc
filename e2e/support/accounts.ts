/** Nodes that ask for a login. Their `request` and `api` log in as `admin` unless given another login. */
import type { RuleRequest } from "../../engine/access/editor";
import type { Role } from "../../engine/access/types";
import { type ClusterOptions, type RunningCluster, startCluster } from "./cluster";
import { type NodeOptions, type RunningNode, startNode } from "./node";

export const ADMIN_PASSWORD = "the admin's password";
export const ADMIN = { user: "admin", password: ADMIN_PASSWORD };

const withAdmin = <Options extends Pick<NodeOptions, "env">>(options: Options): Options => ({
  ...options,
  env: { BRAIDMQ_ADMIN_PASSWORD: ADMIN_PASSWORD, ...options.env },
});

export const startSecureNode = (options: NodeOptions = {}): Promise<RunningNode> =>
  startNode(withAdmin(options));

export const startSecureCluster = (options: ClusterOptions = {}): Promise<RunningCluster> =>
  startCluster(withAdmin(options));

/** For topics, unless it names another resource. */
export type TestRule = Omit<RuleRequest, "user" | "resource"> & Partial<Pick<RuleRequest, "resource">>;

/** Gives the rule's id. */
export async function addRule(node: RunningNode, user: string, rule: TestRule): Promise<string> {
  return (await node.api("POST", "/rules", { user, ...rule })).id;
}

/** A `client` unless told otherwise. Gives its login. */
export async function addUser(
  node: RunningNode,
  user: string,
  { rules = [], ...fields }: { role?: Role; limits?: object; allowAll?: boolean; rules?: TestRule[] } = {},
): Promise<{ user: string; password: string }> {
  const password = `password of ${user}`;
  await node.api("POST", "/users", { name: user, password, ...fields });
  for (const rule of rules) await addRule(node, user, rule);
  return { user, password };
}
