/** An index disagrees with its checksum or its log. The engine rebuilds it and tries again. */
export class IndexDamaged extends Error {}
