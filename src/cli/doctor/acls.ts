const OPERATION_BITS = { Read: 1 << 3, Write: 1 << 4 };
const NOT_GIVEN = -0x80000000;

/**
 * Checks the `authorizedOperations` of a response. If the broker is too old to send them, everything counts as allowed.
 */
export function isAllowed(authorizedOperations: number, operation: keyof typeof OPERATION_BITS): boolean {
  return authorizedOperations === NOT_GIVEN || (authorizedOperations & OPERATION_BITS[operation]) !== 0;
}
