import { timingSafeEqual } from "node:crypto";

/** Its time tells nothing of where the two differ. */
export const isSameSecret = (a: Buffer, b: Buffer): boolean => a.length === b.length && timingSafeEqual(a, b);
