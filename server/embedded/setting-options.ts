import type { SECRET_NAMES, SettingName } from "../config/settings";

/** The build spells this type out, with each setting's description (scripts/library-types.mjs). */
export type SettingOptions = {
  readonly [Name in SettingName | (typeof SECRET_NAMES)[number]]?:
    | string
    | number
    | boolean
    | readonly string[];
};
