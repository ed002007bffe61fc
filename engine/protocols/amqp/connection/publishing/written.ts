import type { GuardedHost } from "../../access/guarded-host";
import { isAmqpQueue } from "../../queues/directory";
import type { Destination, Envelope } from "./envelope";

/** Where an open transaction has published to, since its user may lose a right before the commit. */
export class Written {
  private readonly exchanges = new Set<string>();
  /** Through the default exchange. */
  private readonly destinations = new Set<Destination>();

  add({ exchange, destination }: Envelope): void {
    if (exchange === "") this.destinations.add(destination);
    else this.exchanges.add(exchange);
  }

  requireAllowed(host: GuardedHost): void {
    for (const exchange of this.exchanges) host.requireWriting(exchange, "");
    for (const destination of this.destinations) {
      if (typeof destination === "string") continue;
      for (const { data } of destination.queues.filter(isAmqpQueue)) host.requireWriting("", data.name);
    }
  }
}
