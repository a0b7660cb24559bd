// The page's behaviour: a tip on each map, buttons to save and to copy, and unfolding of traits.

// `left` and `chunkWidth` are shares of a map's width. Each chunk is [region, number of variants].
const genome = JSON.parse(document.getElementById("genome").textContent);
const tip = document.getElementById("tip");
const POINTER_REACH = 2; // pixels

// Returns one column of a map. Each chunk's value is an integer in units of the last decimal.
function parseSeries(column, text) {
  const [decimals, ...integers] = JSON.parse(text);
  return { name: genome.names[column], decimals, integers };
}

// Returns the tip's text for the chunk at `index`: its region, its size, and each of its values.
function describeChunk(allSeries, index) {
  const [region, nVariants] = genome.chunks[index];
  const lines = [region, `Chunk ${index + 1}, ${nVariants} variant${nVariants === 1 ? "" : "s"}`];
  for (const { name, decimals, integers } of allSeries) {
    const integer = integers[index];
    const value = integer === null ? "NA" : (integer / 10 ** decimals).toFixed(decimals);
    lines.push(`${name} ${value.replace("-", "−")}`);
  }
  return lines.join("\n");
}

// Returns the index of the chunk at a share of a map's width, or null beyond the chunks.
// Where chunks are thinner than a pointer can aim, the highest one nearby is meant.
function chunkAt(heights, shareOfWidth, mapWidth) {
  const pointedIndex = Math.floor((shareOfWidth - genome.left) / genome.chunkWidth);
  if (pointedIndex < 0 || pointedIndex >= genome.chunks.length) return null;
  const reach = Math.floor(POINTER_REACH / (genome.chunkWidth * mapWidth));
  let highestIndex = pointedIndex;
  for (let index = pointedIndex - reach; index <= pointedIndex + reach; index++) {
    if (heights[index] > heights[highestIndex]) highestIndex = index;
  }
  return highestIndex;
}

// Returns the index of the first of the highest values.
function indexOfHighest(heights) {
  return heights.reduce((best, height, index) => (height > heights[best] ? index : best), 0);
}

// Returns where a chunk starts, as a share of a map's width.
function chunkLeft(index) {
  return genome.left + index * genome.chunkWidth;
}

// Hides the tip, and the cursor of the map that has it.
function hideTip() {
  document.querySelector(".pointed")?.classList.remove("pointed");
  tip.hidden = true;
}

// Puts a map's cursor on a chunk, and shows its tip just above `windowY`. A null index shows none.
function showTip(map, allSeries, index, windowY) {
  hideTip();
  if (index === null) return;
  const cursor = map.querySelector(".cursor");
  cursor.style.left = `${100 * chunkLeft(index)}%`;
  cursor.style.width = `${100 * genome.chunkWidth}%`;
  map.classList.add("pointed");
  tip.textContent = describeChunk(allSeries, index);
  tip.hidden = false;
  const besideCursor = cursor.getBoundingClientRect().left + 14;
  const furthestRight = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(0, Math.min(besideCursor, furthestRight))}px`;
  // It is placed on the page and not in the window, so it scrolls away with its figure.
  tip.style.top = `${scrollY + Math.max(0, windowY - tip.offsetHeight - 12)}px`;
}

// Lets the pointer and the arrow keys choose a chunk of a map. The keys start at its peak.
function addTipTo(map) {
  const { measure, ...columns } = map.dataset;
  const allSeries = Object.entries(columns).map(([column, text]) => parseSeries(column, text));
  const heights = parseSeries(measure, columns[measure]).integers;
  let chosenIndex = null;
  // A tap sends this event too.
  map.addEventListener("mousemove", (event) => {
    const box = map.getBoundingClientRect();
    chosenIndex = chunkAt(heights, (event.clientX - box.left) / box.width, box.width);
    showTip(map, allSeries, chosenIndex, event.clientY);
  });
  map.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    if (chosenIndex === null) {
      chosenIndex = indexOfHighest(heights);
    } else {
      chosenIndex = Math.min(Math.max(chosenIndex + step, 0), heights.length - 1);
    }
    const scroller = map.parentElement;
    scroller.scrollLeft = chunkLeft(chosenIndex) * map.offsetWidth - scroller.clientWidth / 2;
    showTip(map, allSeries, chosenIndex, map.getBoundingClientRect().top + 60);
  });
  map.addEventListener("mouseleave", hideTip);
  map.addEventListener("blur", hideTip);
}

// Downloads an SVG element as a file, whose name has only the letters and digits of `name`.
function saveSvg(svg, name) {
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = `${name.normalize("NFKC").replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 100)}.svg`;
  link.click();
}

// Adds a button below a figure that saves it, under its title and the start of its label.
function addSaveButtonTo(drawing) {
  const svg = drawing.querySelector("svg");
  const title = [...svg.querySelectorAll("text")].find((text) => text.style.fontWeight >= 700);
  const label = drawing.firstElementChild.ariaLabel.split(";")[0];
  const name = `${title?.textContent ?? ""} ${label}`;
  const button = document.createElement("button");
  button.className = "save";
  button.textContent = "Save as SVG";
  button.ariaLabel = `Save as SVG: ${name}`;
  button.addEventListener("click", () => saveSvg(svg, name));
  (drawing.closest(".scroll") ?? drawing.firstElementChild).after(button);
}

// Hides each number that has slid partly under a table's fixed column, and may have lost its sign.
function hideCutNumbers(scroller) {
  const text = document.createRange();
  for (const row of scroller.querySelectorAll("tbody tr")) {
    const [name, ...cells] = row.cells;
    const edge = name.getBoundingClientRect().right;
    for (const cell of cells) {
      text.selectNodeContents(cell);
      cell.classList.toggle("cut", !cell.matches(".text") && text.getBoundingClientRect().left < edge - 0.5);
    }
  }
}

// Selects the methods, and copies them. If the browser forbids that, the reader can press Ctrl-C.
async function copyMethods({ target: button }) {
  const methods = button.previousElementSibling;
  getSelection().selectAllChildren(methods);
  button.textContent = "Selected: press Ctrl-C to copy";
  await navigator.clipboard?.writeText(methods.textContent).then(() => (button.textContent = "Copied"), () => {});
}

document.getElementById("copy").addEventListener("click", copyMethods);
for (const scroller of document.querySelectorAll(".scroll:has(table)")) {
  scroller.addEventListener("scroll", () => hideCutNumbers(scroller), { passive: true });
}

document.querySelectorAll(".chunks").forEach(addTipTo);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") hideTip();
});
addEventListener("touchstart", hideTip, { passive: true });
addEventListener("toggle", hideTip, true);

document.querySelectorAll(".drawing").forEach(addSaveButtonTo);

for (const link of document.querySelectorAll("#answers a")) {
  link.addEventListener("click", () => {
    document.querySelector(link.hash).closest(".trait").open = true;
  });
}
addEventListener("beforeprint", () => {
  for (const trait of document.querySelectorAll(".trait")) trait.open = true;
});
