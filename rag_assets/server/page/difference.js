// Lays a change out side by side: first its fields, and then its unified patch.

import { asText, element } from "./elements.js";

export function sideBySide(change, leftName, rightName) {
  const fields = Object.entries(change.fields).map(([name, { before, after }]) =>
    changedRow(...[before, after].map((value) => (value === null ? undefined : `${name}: ${asText(value)}`))),
  );
  const head = element("tr", {}, [leftName, rightName].map((name) => element("th", { scope: "col" }, name)));
  return element("table", {}, head, fields, [...patchRows(change.patch ?? "")]);
}

function* patchRows(patch) {
  let removed = [];
  let added = [];
  // The first two lines name the versions. The empty one ends the last run of changes.
  for (const line of [...patch.split("\n").slice(2), ""]) {
    if (line[0] === "-") removed.push(line.slice(1));
    else if (line[0] === "+") added.push(line.slice(1));
    else {
      for (let n = 0; n < Math.max(removed.length, added.length); n++) yield changedRow(removed[n], added[n]);
      [removed, added] = [[], []];
      const starts = line.match(/^@@ -(\d+)\S* \+(\d+)/)?.slice(1);
      if (starts) yield row(starts.map((start) => element("td", { class: "skipped" }, `from line ${start}`)));
      else if (line) yield row([0, 1].map(() => element("td", {}, line.slice(1) || " ")));
    }
  }
}

const row = (cells) => element("tr", {}, cells);

// Marks what lies between the words with which both lines start and end.
function changedRow(before, after) {
  const [left, right] = [before, after].map((line) => line?.split(/(\s+)/) ?? []);
  const shorter = Math.min(left.length, right.length);
  let [start, end] = [0, 0];
  while (start < shorter && left[start] === right[start]) start++;
  while (start + end < shorter && left.at(-1 - end) === right.at(-1 - end)) end++;
  const cell = (words, kind, tag) => {
    const part = (from, to) => words.slice(from, to).join("");
    const stop = words.length - end;
    const attributes = words.length ? { class: kind } : {};
    return element("td", attributes, part(0, start), element(tag, {}, part(start, stop)), part(stop));
  };
  return row([cell(left, "removed", "del"), cell(right, "added", "ins")]);
}
