import { INSPECTION_APIS } from "./inspection";
import { MEMBERSHIP_APIS } from "./membership";
import { OFFSET_APIS } from "./offsets";

export const GROUP_APIS = { ...MEMBERSHIP_APIS, ...OFFSET_APIS, ...INSPECTION_APIS };
