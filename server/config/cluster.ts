/** Turns the cluster's settings into the engine's options, and refuses those that contradict each other. */
import { accessSync, constants } from "node:fs";
import type { ClusterOptions, EtcdOptions } from "../../engine/cluster/types";
import { messageOf } from "../../engine/common/errors";
import { advertisedHostOf, isLoopback, isWildcard } from "./listeners";
import { cannotStart, type LoadedSettings } from "./load";
import { settingEntries, variableOf } from "./settings";

/** Plain data, since it goes to the engine's thread. */
export interface ClusterPlan {
  readonly options: Omit<ClusterOptions, "onExpelled">;
  readonly warnings: string[];
}

const SAFE_SECRET_LENGTH = 16;

function refuseClusterSettings({ sources, secrets }: LoadedSettings): void {
  const given = [
    ...settingEntries.map(([name, { clusterOnly }]) => clusterOnly && sources[name]),
    ...(["clusterSecret", "etcdPassword"] as const).map((name) => secrets[name] && variableOf(name)),
  ].find(Boolean);
  if (given) cannotStart(`${given} is for a cluster: add --etcd, or remove it`);
}

function tlsOf({ settings, sources }: LoadedSettings, endpoints: string[]): EtcdOptions["tls"] {
  const { etcdCa: ca, etcdCert: cert, etcdKey: key } = settings;
  if (!cert !== !key) cannotStart("--etcd-cert and --etcd-key go together: give both or neither");
  const plain = endpoints.find((url) => !url.startsWith("https:"));
  for (const name of ["etcdCa", "etcdCert", "etcdKey"] as const) {
    const file = settings[name];
    if (file === undefined) continue;
    if (plain) cannotStart(`${sources[name]} needs https URLs in ${sources.etcd}, and ${plain} is not one`);
    try {
      accessSync(file, constants.R_OK);
    } catch (error) {
      cannotStart(`Cannot read the file of ${sources[name]}: ${messageOf(error)}`);
    }
  }
  return ca || cert ? { ca, cert, key } : undefined;
}

function loginOf({ settings, secrets }: LoadedSettings): EtcdOptions["login"] {
  const [user, password] = [settings.etcdUser, secrets.etcdPassword];
  if (!user !== !password) {
    cannotStart("--etcd-user and BRAIDMQ_ETCD_PASSWORD go together: give both or neither");
  }
  return user && password ? { user, password } : undefined;
}

/** Gives `undefined` for a single node. */
export function planCluster(loaded: LoadedSettings): ClusterPlan | undefined {
  const { settings, sources, secrets } = loaded;
  const { etcd: endpoints, host, peerHost } = settings;
  if (!endpoints) return void refuseClusterSettings(loaded);
  if (endpoints.length === 0) cannotStart(`${sources.etcd} names no URL`);
  const secret =
    secrets.clusterSecret ??
    cannotStart(
      "A cluster needs BRAIDMQ_CLUSTER_SECRET, the same on every node. `openssl rand -hex 32` makes one",
    );
  if (peerHost && isWildcard(peerHost)) {
    cannotStart(
      `${sources.peerHost} cannot be ${peerHost}: other nodes need a name or address to connect to`,
    );
  }
  // Peers log in, so their port may be on another network than the clients', who can then stay on loopback.
  const bindHost = isWildcard(host) ? host : (peerHost ?? host);
  const guessable = !isLoopback(bindHost) && secret.length < SAFE_SECRET_LENGTH;
  return {
    options: {
      etcd: {
        endpoints,
        prefix: settings.etcdPrefix,
        leaseSeconds: settings.sessionTimeout,
        login: loginOf(loaded),
        tls: tlsOf(loaded, endpoints),
      },
      secret,
      bindHost,
      peer: { host: peerHost ?? advertisedHostOf(settings), port: settings.peerPort },
      maxLagMs: settings.replicaLagLimit,
    },
    warnings: guessable
      ? [`BRAIDMQ_CLUSTER_SECRET has fewer than ${SAFE_SECRET_LENGTH} characters, so it can be guessed`]
      : [],
  };
}
