// The report's scripts are joined into one module, with this file first.

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index").textContent);

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const plural = (count, noun, ending = "s") => `${count} ${noun}${count === 1 ? "" : ending}`;
const numberOf = (value) => (value === "inf" ? Infinity : (value ?? NaN));

function formatted(value) {
  const size = Math.abs(value);
  if (Number.isNaN(value)) return "–";
  if (size === Infinity) return "∞";
  if (size === 0) return "0";
  if (size >= 1e6 || size < 1e-4) return value.toExponential(2);
  return size >= 1000 ? value.toFixed(0) : value.toPrecision(3);
}

// With as many decimals as `text` has.
function formattedLike(text, value) {
  if (text.includes("e") || !Number.isFinite(value)) return formatted(value);
  return value.toFixed(text.split(".")[1]?.length ?? 0);
}

const fixedColumns = [
  { name: "k", title: "k", help: "number of classes", plain: true },
  { name: "time", title: "Time, ms", best: -1, scale: 1000, help: "from pixels to labels, with the search for k" },
];

class ScoreTable {
  static pageRows = 50;
  sorting = null;
  limit = ScoreTable.pageRows;

  constructor(table, moreButton, openImage) {
    Object.assign(this, { table, moreButton, openImage });
    moreButton.onclick = () => {
      this.limit *= 4;
      this.draw();
    };
  }

  // Rows of several images have `image`, a name, and `place`, its number.
  show(rows, allScores) {
    const names = [{ name: "method", title: "Method", text: true }];
    this.manyImages = "image" in rows[0];
    if (this.manyImages) names.unshift({ name: "image", title: "Image", text: true });
    if (new Set(rows.filter((row) => !row.error).map((row) => row.images)).size > 1) {
      names.push({ name: "images", title: "Images", plain: true });
    }
    const scores = index.scores.filter((score) => allScores || score.brief);
    this.columns = [...names, ...fixedColumns, ...scores];
    this.rows = rows;
    this.draw();
  }

  sortBy(column) {
    const first = column.best === 1 ? -1 : 1;
    const sign = this.sorting?.column.name === column.name ? -this.sorting.sign : first;
    this.sorting = { column, sign };
    this.draw();
    this.table.querySelector("[aria-sort] button").focus();
  }

  sortedRows() {
    if (!this.sorting) return this.rows;
    const { column, sign } = this.sorting;
    const collator = new Intl.Collator(undefined, { numeric: true });
    return [...this.rows].sort((one, other) => {
      const [a, b] = [one[column.name], other[column.name]];
      if (column.text) return sign * collator.compare(a, b);
      const [x, y] = [numberOf(a), numberOf(b)];
      if (Number.isNaN(x) || Number.isNaN(y)) return Number.isNaN(x) - Number.isNaN(y);
      return sign * ((x > y) - (x < y));
    });
  }

  heading(column) {
    const onclick = () => this.sortBy(column);
    const button = element("button", { title: column.help ?? "", onclick }, column.title);
    const cell = element("th", { scope: "col", className: column.text ? "text" : "" }, button);
    if (this.sorting?.column.name === column.name) {
      cell.setAttribute("aria-sort", this.sorting.sign > 0 ? "ascending" : "descending");
    }
    return cell;
  }

  // None if all are equal.
  bestOf(column) {
    if (!column.best || this.manyImages) return NaN;
    const values = this.rows.map((row) => numberOf(row[column.name])).filter((v) => !isNaN(v));
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return low === high ? NaN : column.best > 0 ? high : low;
  }

  cell(row, column, best) {
    if (column.name === "image") {
      const onclick = () => this.openImage(row.place);
      return element("td", {}, element("button", { onclick, title: row.image }, row.image));
    }
    if (column.text) {
      return element("td", { className: "text", title: index.methods[row.method] }, row.method);
    }
    const value = numberOf(row[column.name]);
    if (column.plain) return element("td", {}, String(+value.toFixed(1)));
    const scale = column.scale ?? 1;
    const text = formatted(value * scale);
    const isBest = !Number.isNaN(best) && text === formatted(best * scale);
    const cell = element("td", { className: isBest ? "best" : "" }, text);
    if (row.runs > 1) {
      const deviation = numberOf(row[`${column.name}_sd`]) * scale;
      cell.append(element("small", {}, ` ± ${formattedLike(text, deviation)}`));
    }
    return cell;
  }

  draw() {
    const bests = this.columns.map((column) => this.bestOf(column));
    const rowOf = (row) => {
      const columns = row.error ? this.columns.filter((column) => column.text) : this.columns;
      const cells = columns.map((column, i) => this.cell(row, column, bests[i]));
      const colSpan = this.columns.length - cells.length;
      if (row.error) cells.push(element("td", { className: "text muted", colSpan }, row.error));
      return element("tr", {}, ...cells);
    };
    this.table.replaceChildren(
      element("thead", {}, element("tr", {}, ...this.columns.map((c) => this.heading(c)))),
      element("tbody", {}, ...this.sortedRows().slice(0, this.limit).map(rowOf)),
    );
    this.moreButton.hidden = this.rows.length <= this.limit;
    this.moreButton.textContent = `Show more of the ${this.rows.length} rows`;
  }
}
