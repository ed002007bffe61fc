import type { Identity } from "../../../access/types";
import type { Logger } from "../../../common/logger";
import type { Outlet } from "../../../queues/types";
import type { Broker } from "../../../types";
import type { GuardedHost } from "../access/guarded-host";
import type { VirtualHosts } from "../topology/types";
import type { DirectReplies } from "./direct-replies";
import type { Intake } from "./intake";
import type { Sender } from "./sender";

/** What all connections of a node share. */
export interface AmqpNode {
  readonly broker: Broker;
  readonly logger: Logger;
  readonly hosts: VirtualHosts;
  readonly replies: DirectReplies;
  /** BraidMQ's own. */
  readonly version: string;
  /** While there are no users. Otherwise only `guest` with the password `guest` gets in. */
  readonly takesAnyLogin: boolean;
}

/** Who a client is, and what it has said of itself. */
export interface Login {
  readonly identity: Identity;
  /** The name that it gave, also where no login is needed. */
  readonly user: string;
  readonly capabilities: ReadonlySet<string>;
}

/** What a channel sees of its open connection. */
export interface Link {
  readonly node: AmqpNode;
  readonly login: Login;
  /** The client's address, for the console. */
  readonly label: string;
  readonly host: GuardedHost;
  readonly outlet: Outlet;
  readonly sender: Sender;
  readonly intake: Intake;
  /** Calls `flush` when the frames of this socket read have been taken. */
  flushAfterRead(publisher: { flush(): void }): void;
  /** Calls `resume` in each turn of the connection, until the channel has caught up. */
  resumeLater(channel: { resume(): void }): void;
  /** For the log, since a nack gives no reason. */
  onWriteFailed(error: Error): void;
  /** Closes the connection. `methodId` is the method that failed. */
  fail(error: unknown, methodId: number): void;
}

/** What a channel's parts see of it. */
export interface ChannelLink {
  readonly link: Link;
  readonly id: number;
  /** Closes the channel or the connection, as the error says. */
  fail(error: unknown, methodId: number): void;
}
