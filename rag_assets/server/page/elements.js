// Builds elements. Strings become text nodes, never markup.

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

export const note = (text) => element("p", { class: "faint" }, text);
export const problem = (error) => element("p", { class: "error", role: "alert" }, error.message);
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export function time(iso) {
  const [day, clock] = new Date(iso).toISOString().slice(0, 16).split("T");
  return clock === "00:00" ? day : `${day} ${clock}`;
}
