import type { ReactNode } from "react";
import type { Overview } from "@/engine/admin/types";
import { Card } from "../ui/card";
import { CopyButton } from "../ui/copy";

export function Addresses({ addresses, tls }: Pick<Overview, "addresses" | "tls">): ReactNode {
  const rows = {
    Kafka: addresses.kafka,
    MQTT: addresses.mqtt,
    "MQTT over WebSocket": `${location.origin.replace(/^http/, "ws")}/mqtt`,
    AMQP: addresses.amqp,
    "Console and API": addresses.http,
    "Prometheus metrics": `${location.origin}/metrics`,
  };
  return (
    <Card title="Addresses" description={`What clients should connect to${tls ? ", with TLS" : ""}.`}>
      <dl>
        {Object.entries(rows).map(([name, address]) => (
          <div key={name} className="flex min-h-10 flex-wrap items-center gap-x-4 border-t py-1 pr-2 pl-4">
            <dt className="w-40 text-muted">{name}</dt>
            <dd className="flex min-w-0 items-center gap-1 font-mono text-xs">
              <span className="truncate">{address}</span>
              <CopyButton text={address} label={`Copy the ${name} address`} iconOnly />
            </dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
