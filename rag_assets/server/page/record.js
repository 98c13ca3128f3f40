// One record: its versions, the difference between two, its neighbours, and the lineage of the hit.

import { ask, askForAll } from "./api.js";
import { sideBySide } from "./difference.js";
import { asText, element, note, problem, time } from "./elements.js";
import { link } from "./state.js";

export const NO_RECORD = { id: "", version: "", against: "", chunk: "" };

export async function recordView(state) {
  const versions = await askForAll(state, "history", { logical_id: state.id });
  if (!versions.length) return [note("This viewer sees no record with that id.")];
  const numbered = (number) => versions.find((version) => version.version === Number(number));
  const startedBy = (moment) => versions.findLast((version) => new Date(version.valid_from) <= new Date(moment));
  const shown = numbered(state.version) ?? startedBy(state.as_of ?? state.known_at) ?? versions.at(-1);
  const earlier = versions.slice(0, versions.indexOf(shown));
  const against = earlier.includes(numbered(state.against)) ? numbered(state.against) : earlier.at(-1);
  const [difference, ...others] = await Promise.all([
    against && part("Difference", differenceView(state, against, shown, earlier)),
    part("Neighbours", neighborsView(state)),
    state.chunk && part("Lineage of the hit", lineageView(state)),
  ]);
  const summary = element("summary", {}, `All of version ${shown.version}`);
  return [
    element("h2", {}, shown.title ?? shown.logical_id),
    note([shown.logical_id, shown.kind, `${shown.source}/${shown.source_path ?? ""}`, ...shown.tags].join(" · ")),
    element("h3", {}, "Versions (UTC)"),
    timeline(versions, shown),
    difference ?? "",
    element("details", against ? {} : { open: "" }, summary, element("pre", {}, textOf(shown))),
    element("div", { class: "pair" }, others),
  ];
}

async function part(heading, view) {
  return element("section", { "aria-label": heading }, element("h3", {}, heading), await view.catch(problem));
}

function textOf(version) {
  const values = Object.entries(version.fields ?? version.properties ?? {});
  return version.content ?? values.map(([name, value]) => `${name}: ${asText(value)}`).join("\n");
}

function timeline(versions, shown) {
  const items = versions.map((version, n) => {
    const card = link(
      { version: version.version, against: "" },
      { class: "version", id: `version-${version.version}`, "aria-current": version === shown },
      element("b", {}, `Version ${version.version}`),
      ` ${version.change_reason}`,
      note(`${time(version.valid_from)} to ${version.valid_to ? time(version.valid_to) : "now"}`),
    );
    const deleted = version.valid_to && version.valid_to !== versions[n + 1]?.valid_from;
    const gap = deleted && element("li", { class: "gap" }, note(`Deleted ${time(version.valid_to)}`));
    return [element("li", {}, card), gap];
  });
  return element("ol", { class: "timeline", "aria-label": "Versions" }, items);
}

// A version is named by its last moment, because its first may have been pruned.
const lastMoment = (version) => version.valid_to && new Date(new Date(version.valid_to) - 1).toISOString();

async function differenceView(state, before, after, earlier) {
  const { body } = await ask(state, "diff", { logical_id: state.id, from: lastMoment(before), to: lastMoment(after) });
  const options = earlier.map(({ version }) => new Option(`version ${version}`, version, false, version === before.version));
  return [
    element("label", { class: "faint" }, "Compared with ", element("select", { id: "against" }, options)),
    body.length
      ? sideBySide(body[0], `Version ${before.version}`, `Version ${after.version}`)
      : note("The two versions say the same."),
  ];
}

async function neighborsView(state) {
  const { as_of, known_at } = state;
  const { body, next } = await ask(state, "neighbors", { logical_id: state.id, as_of, known_at });
  const items = body.map(({ logical_id, title, relation, direction }) =>
    element(
      "li",
      {},
      element("span", { class: "faint" }, `${relation} ${direction === "out" ? "→" : "←"} `),
      link({ ...NO_RECORD, id: logical_id }, {}, title ?? logical_id),
    ),
  );
  return [items.length ? element("ul", {}, items) : note("None."), next && note(`Only the first ${items.length}.`)];
}

async function lineageView(state) {
  const { body } = await ask(state, "lineage", { chunk_id: state.chunk });
  const facts = Object.entries(body).filter(([, value]) => value !== null);
  const shown = (name, value) => (name.endsWith("_at") ? time(value) : value);
  return element("dl", {}, facts.map(([name, value]) => [element("dt", {}, name), element("dd", {}, shown(name, value))]));
}
