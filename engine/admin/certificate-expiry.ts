/** The alert and the metric for a certificate that is running out. */
import { type Family, gauge } from "../metrics/prometheus";
import type { Audience, Validity } from "../protocols/transport/types";
import type { Alert } from "./types";

export type Certificates = ReadonlyMap<Audience, { readonly validity: Validity }>;

const DAY_MS = 86_400_000;
/** With a share of its life, so that a short-lived certificate that is renewed on time raises nothing. */
const WARNING = { leftMs: 21 * DAY_MS, share: 1 / 4 };
const CRITICAL = { leftMs: 3 * DAY_MS, share: 1 / 10 };

export function certificateAlerts(certificates: Certificates | undefined, now = Date.now()): Alert[] {
  return [...(certificates ?? [])].flatMap(([audience, { validity }]): Alert[] => {
    const { subject, startsAt, expiresAt } = validity;
    const isWithin = ({ leftMs, share }: typeof WARNING): boolean =>
      expiresAt - now <= Math.min(leftMs, (expiresAt - startsAt) * share);
    if (!isWithin(WARNING)) return [];
    const when = `${expiresAt > now ? "expires" : "expired"} at ${new Date(expiresAt).toISOString().slice(0, 16).replace("T", " ")} UTC`;
    const message = `The certificate ${JSON.stringify(subject)}, which TLS with ${audience} depends on, ${when}. Replace its file, and the node loads it.`;
    return [
      {
        id: `certificate:${audience}`,
        severity: isWithin(CRITICAL) ? "critical" : "warning",
        message,
        topic: null,
      },
    ];
  });
}

export function certificateFamilies(certificates: Certificates | undefined): Family[] {
  const samples = [...(certificates ?? [])].map(([audience, { validity }]) => ({
    labels: { audience },
    value: validity.expiresAt / 1000,
  }));
  const help = "When the first of a certificate, its chain and its authority expires, in seconds since 1970";
  return samples.length > 0 ? [gauge("certificate_expiry_timestamp_seconds", help, samples)] : [];
}
