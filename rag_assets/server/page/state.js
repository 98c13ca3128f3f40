// What the page shows is all in its URL. The token alone stays out of it, in this tab's storage.

import { element } from "./elements.js";

export const currentState = () => Object.fromEntries(new URLSearchParams(location.search));

export function urlOf(state) {
  return `?${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

export function link(changes, attributes, ...children) {
  return element("a", { href: urlOf({ ...currentState(), ...changes }), ...attributes }, children);
}
