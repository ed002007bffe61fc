/** Turns the settings of TLS and PROXY into each listener's policy, and refuses those that contradict each other. */
import type { TransportPolicies } from "../../engine/protocols/transport/certificate";
import type { Audience, ClientAuth, TransportPolicy } from "../../engine/protocols/transport/types";
import { PROTOCOLS, type Protocol } from "../../engine/topics/types";
import type { CertificateFiles, NamedFile } from "../tls/certificate-files";
import { advertisedHostOf, isLoopback } from "./listeners";
import { cannotStart, type LoadedSettings } from "./load";
import type { SettingName } from "./settings";

export interface TransportPlan {
  readonly policies: TransportPolicies;
  readonly files: Partial<Record<Audience, CertificateFiles>>;
  readonly warnings: string[];
}

type FileSetting = `${"tls" | "peer"}${"Cert" | "Key" | "Ca"}`;

function fileOf({ settings, sources }: LoadedSettings, name: FileSetting): NamedFile | undefined {
  const path = settings[name];
  return path === undefined ? undefined : { path, source: sources[name] as string };
}

function filesOf(loaded: LoadedSettings, prefix: "tls" | "peer"): CertificateFiles | undefined {
  const [cert, key] = [fileOf(loaded, `${prefix}Cert`), fileOf(loaded, `${prefix}Key`)];
  if (!cert !== !key) cannotStart(`--${prefix}-cert and --${prefix}-key go together: give both or neither`);
  return (
    cert &&
    key && { cert, key, ca: fileOf(loaded, `${prefix}Ca`), passphrase: loaded.secrets.tlsKeyPassphrase }
  );
}

function peerFilesOf(
  loaded: LoadedSettings,
  clients: CertificateFiles | undefined,
): CertificateFiles | undefined {
  const { settings, sources } = loaded;
  const files = filesOf(loaded, "peer") ?? clients;
  if (!files && sources.peerCa) cannotStart(`${sources.peerCa} needs --peer-cert or --tls-cert`);
  if (!files || !settings.etcd) return undefined;
  const ca =
    fileOf(loaded, "peerCa") ??
    fileOf(loaded, "tlsCa") ??
    cannotStart("Nodes verify each other's certificates, so name their authority with --peer-ca or --tls-ca");
  return { ...files, ca, peerHost: settings.peerHost ?? advertisedHostOf(settings) };
}

/** An entry for one listener beats one for all. */
function clientAuthOf({ settings: { tlsClientAuth } }: LoadedSettings, protocol: Protocol): ClientAuth {
  const entryFor = (name: Protocol | undefined) =>
    tlsClientAuth.findLast(({ listener }) => listener === name);
  return (entryFor(protocol) ?? entryFor(undefined))?.mode ?? "off";
}

function checkClientCertificates(loaded: LoadedSettings): void {
  const { settings, sources } = loaded;
  for (const protocol of PROTOCOLS) {
    const mode = clientAuthOf(loaded, protocol);
    if (mode !== "off" && !settings.tlsCa) {
      cannotStart(`${sources.tlsClientAuth} needs --tls-ca, the authority that signs clients' certificates`);
    }
    if (mode === "off" && settings.tlsCertLogin.includes(protocol)) {
      cannotStart(
        `${sources.tlsCertLogin} needs --tls-client-auth to ask ${protocol} clients for a certificate`,
      );
    }
    if (mode === "required" && settings.allowPlaintext.includes(protocol)) {
      cannotStart(
        `${sources.allowPlaintext} cannot name ${protocol}, where a client certificate is required`,
      );
    }
  }
}

function refuseUnused(
  { settings, sources, secrets }: LoadedSettings,
  { clients, peers }: TransportPlan["files"],
): void {
  const needsCertificate = (name: SettingName, isUnused: boolean): void => {
    if (isUnused) cannotStart(`${sources[name]} needs --tls-cert and --tls-key`);
  };
  needsCertificate("tlsCa", !clients && !peers && settings.tlsCa !== undefined);
  needsCertificate("tlsClientAuth", !clients && settings.tlsClientAuth.some(({ mode }) => mode !== "off"));
  for (const listener of settings.allowPlaintext) {
    if (listener === "peer" && !settings.etcd)
      cannotStart(`${sources.allowPlaintext} names peer, which needs --etcd`);
    needsCertificate("allowPlaintext", !(listener === "peer" ? peers : clients));
  }
  if (secrets.tlsKeyPassphrase && !clients && !peers) {
    cannotStart("BRAIDMQ_TLS_KEY_PASSPHRASE needs --tls-cert and --tls-key");
  }
  if (settings.proxyProtocol.length > 0 && settings.trustedProxies.length === 0) {
    cannotStart(`${sources.proxyProtocol} needs --trusted-proxies, the addresses that may send the header`);
  }
}

/** The node's own clients, those of the demo and of `braidmq cluster`, have no certificate and no proxy. */
export function refuseClientHurdles(
  loaded: LoadedSettings,
  protocols: readonly Protocol[],
  user: string,
): void {
  const { settings, sources } = loaded;
  for (const protocol of protocols) {
    const hurdle =
      (clientAuthOf(loaded, protocol) === "required" && sources.tlsClientAuth) ||
      (settings.proxyProtocol.includes(protocol) && sources.proxyProtocol);
    if (hurdle) cannotStart(`Leave ${protocol} out of ${hurdle}: it would shut out ${user}`);
  }
}

export function planTransport(loaded: LoadedSettings): TransportPlan {
  const { allowPlaintext, proxyProtocol, trustedProxies, tlsCertLogin, host } = loaded.settings;
  const clients = filesOf(loaded, "tls");
  const peers = peerFilesOf(loaded, clients);
  const files = { ...(clients && { clients }), ...(peers && { peers }) };
  refuseUnused(loaded, files);
  checkClientCertificates(loaded);

  const policyOf = (protocol: Protocol, clientAuth = clientAuthOf(loaded, protocol)): TransportPolicy => ({
    proxies: proxyProtocol.includes(protocol) ? trustedProxies : undefined,
    tls: clients && { clientAuth, logins: tlsCertLogin, allowsPlaintext: allowPlaintext.includes(protocol) },
  });
  // MQTT over WebSocket shows its certificate to the HTTP port.
  const asksForMqtt = clientAuthOf(loaded, "http") === "off" && clientAuthOf(loaded, "mqtt") !== "off";
  const warnings = allowPlaintext.map((name) => `The ${name} listener takes plain text beside TLS`);
  if (!clients && !isLoopback(host)) {
    warnings.push(
      "Passwords and messages cross the network in plain text. --tls-cert and --tls-key turn on TLS",
    );
  }
  return {
    policies: {
      kafka: policyOf("kafka"),
      mqtt: policyOf("mqtt"),
      amqp: policyOf("amqp"),
      http: policyOf("http", asksForMqtt ? "optional" : undefined),
      peer: {
        tls: peers && {
          clientAuth: "required",
          logins: [],
          allowsPlaintext: allowPlaintext.includes("peer"),
        },
      },
    },
    files,
    warnings,
  };
}
