// What a reader has done in an explorer, kept in this tab's own storage so that a reload or Back finds it again.
/** @import { Change, Session, State } from "../../src/poolscope/widgets/static/view.js" */

/** @typedef {Session & { address?: string, isLost?: boolean }} Kept `address` is the fragment that it goes with. */

/** @type {() => Kept} */
export const nothing = () => ({ history: [], unanswered: [] });

/** @type {(key: string) => Kept} */
export function recall(key) {
  try {
    return { ...nothing(), ...JSON.parse(sessionStorage.getItem(key) ?? "{}") };
  } catch {
    return nothing(); // The browser allows this site no storage.
  }
}

/**
 * The state is kept as the change that opens it, ahead of those that Python has yet to answer.
 * @type {(key: string, kept: Kept, state: State, first: State) => void}
 */
export function remember(key, { history, unanswered, address }, state, first) {
  /** @type {Change[]} */
  const opening = JSON.stringify(state) === JSON.stringify(first) ? [] : [{ id: "@open", value: state }];
  const changes = [...opening, ...unanswered.filter(({ id, value }) => id !== "@figure" && !(value instanceof File))];
  const last = changes.map(({ id }) => id).lastIndexOf("@open");
  const whole = { history, unanswered: changes.slice(Math.max(0, last)), address };
  for (const kept of [whole, { isLost: true }]) {
    try {
      return changes.length ? sessionStorage.setItem(key, JSON.stringify(kept)) : sessionStorage.removeItem(key);
    } catch {
      // There is no room for it, which is said when the reader comes back.
    }
  }
}
