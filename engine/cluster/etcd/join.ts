import { BrokerError, messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import type { JoinRequest } from "../coordinator";
import type { EtcdOptions } from "../types";
import { refusal } from "./admission";
import { Applicant } from "./applicant";
import { EtcdCoordinator } from "./etcd-coordinator";
import { EtcdError } from "./etcd-error";
import { History } from "./history";
import { Lease } from "./lease";
import { Store } from "./store";

/** Joins the cluster under the prefix, or founds it. Waits for an etcd that is down, however long. */
export async function joinCluster(
  options: EtcdOptions,
  request: JoinRequest,
  logger: Logger,
): Promise<EtcdCoordinator> {
  const { nodeId, stored } = request;
  if (stored && stored.nodeId !== nodeId) {
    throw refusal(`The data folder belongs to node ${stored.nodeId}, not to node ${nodeId}`);
  }
  const store = new Store(options);
  const lease = new Lease(store.gateway, options.leaseSeconds, logger);
  let joined = false;
  let expulsion: string | undefined;
  const onExpelled = (reason: string): void => {
    if (joined) request.onExpelled(reason);
    else expulsion = reason;
  };
  const history = options.login ? undefined : new History(store, logger);
  const parts = { store, lease, history, logger, onExpelled };
  let coordinator: EtcdCoordinator | undefined;
  try {
    const applicant = new Applicant(request, parts);
    coordinator = new EtcdCoordinator(await applicant.register(), parts);
    await applicant.patiently(coordinator.start.bind(coordinator));
    if (!expulsion) await request.save(coordinator.record);
    if (expulsion) throw refusal(expulsion);
    joined = true;
    return coordinator;
  } catch (cause) {
    await (coordinator?.close() ?? lease.revoke());
    store.gateway.close();
    if (!(cause instanceof EtcdError)) throw cause;
    throw new BrokerError("CANNOT_START", `Cannot use etcd: ${messageOf(cause)}`, { cause });
  }
}
