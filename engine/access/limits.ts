export const MAX_NAME_BYTES = 256;
export const MAX_PASSWORD_BYTES = 1_024;
export const MAX_USERS = 1_000_000;
export const MAX_RULES = 200_000;
/** Of each kind. A user's oldest session gives way to a new one. */
export const MAX_TOKENS_PER_USER = 100;
