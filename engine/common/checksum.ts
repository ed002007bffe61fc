// The package's entry point would load its network clients too.
import { crc32c as nativeCrc32c } from "aws-crt/dist/native/checksums.js";

/** Continues from `previous`, if given. The binding takes any typed array, though its types name only Buffer. */
export const crc32c = nativeCrc32c as (bytes: Uint8Array, previous?: number) => number;
