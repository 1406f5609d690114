/** The report page's script. It inserts all captured data as text, never as markup. */
export const SCRIPT = `
const $ = (id) => document.getElementById(id);
const rows = JSON.parse($("data").textContent);
let selected;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function pane({ direction, size, hex, fields, error }) {
  const pairs = hex.match(/../g) ?? [];
  const bytes = pairs.map((pair) => make("span", "", pair));
  const dump = make("div", "bytes", ...bytes);
  const list = make("div", "fields");
  let lit = [];
  for (const [start, end, path, value] of fields) {
    const field = make("div", "field", make("span", "path", path), make("span", "", value));
    const own = bytes.slice(start, end);
    const light = (box, target) => () => {
      for (const each of lit) each.classList.remove("lit");
      lit = [field, ...own];
      for (const each of lit) each.classList.add("lit");
      const top = target.offsetTop - box.scrollTop;
      if (top < 0 || top > box.clientHeight - 24) box.scrollTop = target.offsetTop - box.clientHeight / 3;
    };
    field.tabIndex = 0;
    field.onpointerenter = field.onfocus = light(dump, own[0]);
    for (const byte of own) byte.onpointerenter = light(list, field);
    list.append(field);
  }
  const part = pairs.length < size ? ", of which the first " + pairs.length + " are shown" : "";
  const heading = make("h3", "", direction + ", " + size + " bytes" + part);
  return make("div", "pane", heading, ...(error ? [make("p", "error", error)] : []), list, dump);
}

function select(row) {
  selected?.element.classList.remove("selected");
  selected = row;
  row.element.classList.add("selected");
  const title = make("p", "route", make("strong", "", row.cells[2]), " on " + row.route);
  $("detail").replaceChildren(title, ...row.frames.map(pane));
}

function filter() {
  const words = $("search").value.toLowerCase().split(" ").filter(Boolean);
  let shown = 0;
  for (const row of rows) {
    const isShown =
      words.every((word) => row.text.includes(word)) &&
      ["", row.api].includes($("api").value) &&
      (!$("errors").checked || row.cells[5] !== "");
    row.element.hidden = !isShown;
    if (isShown) shown++;
  }
  $("shown").textContent = shown < rows.length ? shown + " of " + rows.length + " exchanges match." : "";
}

for (const row of rows) {
  row.text = [...row.cells, row.route].join(" ").toLowerCase();
  row.element = make("tr", "", ...row.cells.map((cell) => make("td", "", cell)));
  row.element.tabIndex = 0;
  row.element.onclick = row.element.onfocus = () => row === selected || select(row);
  $("rows").append(row.element);
}
for (const api of new Set(rows.map((row) => row.api).sort())) $("api").append(new Option(api));
for (const id of ["search", "api", "errors"]) $(id).oninput = filter;
for (const link of document.querySelectorAll("[data-anchor]")) {
  link.onclick = () => {
    $("search").value = $("api").value = "";
    $("errors").checked = false;
    filter();
    select(rows.find((row) => row.anchor === link.dataset.anchor));
    selected.element.scrollIntoView({ block: "center" });
  };
}
if ($("zoom")) $("zoom").oninput = () => ($("timeline").style.width = 100 * 2 ** $("zoom").value + "%");
if (rows.length > 0) select(rows[0]);
`;
