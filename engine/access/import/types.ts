export const USER_FILE_FORMATS = ["csv", "jsonl", "mosquitto"] as const;
export type UserFileFormat = (typeof USER_FILE_FORMATS)[number];

/** What becomes of a row whose user exists. */
export const IF_EXISTS = ["refuse", "skip", "update"] as const;
export type IfExists = (typeof IF_EXISTS)[number];

/** They are stored in one batch. */
export const MAX_IMPORTED_USERS = 100_000;
export const MAX_USER_FILE_BYTES = 32 * 1024 * 1024;
