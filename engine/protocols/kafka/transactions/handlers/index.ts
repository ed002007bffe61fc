import type { Handlers } from "../../context";
import type { GroupCoordinator } from "../../groups/coordinator";
import type { TransactionCoordinator } from "../coordinator";
import type { TRANSACTION_APIS } from "../wire";
import { inspectionHandlers } from "./inspection";
import { txnOffsetCommit } from "./offset-commit";
import { producingHandlers } from "./producing";

export function transactionHandlers(
  coordinator: TransactionCoordinator,
  groups: GroupCoordinator,
): Handlers<keyof typeof TRANSACTION_APIS | "InitProducerId"> {
  return {
    ...producingHandlers(coordinator),
    TxnOffsetCommit: txnOffsetCommit(coordinator, groups),
    ...inspectionHandlers(coordinator),
  };
}
