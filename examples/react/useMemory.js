import { createContext, useContext, useSyncExternalStore } from "react";

/** Its value is a client from `createClient` in memory-client.js. */
export const MemoryContext = createContext(null);

/**
 * The live state of one file, with `edit`, `save`, `reset`, `overwrite`, `create` and `refresh`.
 * Components that name the same file share its unsaved text.
 */
export function useMemory(name = "memory") {
  const client = useContext(MemoryContext);
  if (!client) throw new Error("useMemory() needs a <MemoryContext value={client}> above it.");
  const { subscribe, getState, ...actions } = client.open(name);
  return { ...useSyncExternalStore(subscribe, getState, getState), ...actions };
}
