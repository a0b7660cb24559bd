const genome = JSON.parse(document.getElementById("genome").textContent);
const tip = document.getElementById("tip");

function describe(series, place) {
  const [region, variants] = genome.chunks[place];
  const lines = [region, `Chunk ${place + 1}, ${variants} variant${variants === 1 ? "" : "s"}`];
  for (const [name, [decimals, ...units]] of series) {
    const value = units[place] === null ? "NA" : (units[place] / 10 ** decimals).toFixed(decimals);
    lines.push(`${genome.names[name]} ${value.replace("-", "−")}`);
  }
  return lines.join("\n");
}

// Where chunks are thinner than a pointer can aim, the highest one nearby is meant.
function chunkAt(units, share, width) {
  const place = Math.floor((share - genome.left) / genome.step);
  if (place < 0 || place >= genome.chunks.length) return null;
  const reach = Math.floor(2 / (genome.step * width));
  let best = place;
  for (let near = place - reach; near <= place + reach; near++) {
    if (units[near] > units[best]) best = near;
  }
  return best;
}

function hide() {
  document.querySelector(".pointed")?.classList.remove("pointed");
  tip.hidden = true;
}

function show(figure, series, place, y) {
  hide();
  if (place === null) return;
  const cursor = figure.querySelector(".cursor");
  cursor.style.left = `${100 * (genome.left + place * genome.step)}%`;
  cursor.style.width = `${100 * genome.step}%`;
  figure.classList.add("pointed");
  tip.textContent = describe(series, place);
  tip.hidden = false;
  const right = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(0, Math.min(cursor.getBoundingClientRect().left + 14, right))}px`;
  // It is placed on the page and not in the window, so it scrolls away with its figure.
  tip.style.top = `${scrollY + Math.max(0, y - tip.offsetHeight - 12)}px`;
}

for (const figure of document.querySelectorAll(".chunks")) {
  const { measure, ...columns } = figure.dataset;
  const series = Object.entries(columns).map(([name, text]) => [name, JSON.parse(text)]);
  const units = JSON.parse(columns[measure]).slice(1);
  let place = null;
  // A tap sends these too.
  figure.addEventListener("mousemove", (event) => {
    const box = figure.getBoundingClientRect();
    place = chunkAt(units, (event.clientX - box.left) / box.width, box.width);
    show(figure, series, place, event.clientY);
  });
  figure.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const highest = units.reduce((best, value, at) => (value > units[best] ? at : best), 0);
    place = place === null ? highest : Math.min(Math.max(place + step, 0), units.length - 1);
    const x = (genome.left + place * genome.step) * figure.offsetWidth;
    figure.parentElement.scrollLeft = x - figure.parentElement.clientWidth / 2;
    show(figure, series, place, figure.getBoundingClientRect().top + 60);
  });
  figure.addEventListener("mouseleave", hide);
  figure.addEventListener("blur", hide);
}
addEventListener("keydown", (event) => event.key === "Escape" && hide());
addEventListener("touchstart", hide, { passive: true });
addEventListener("toggle", hide, true);

for (const drawing of document.querySelectorAll(".drawing")) {
  const svg = drawing.querySelector("svg");
  const title = [...svg.querySelectorAll("text")].find((text) => text.style.fontWeight >= 700);
  const name = `${title?.textContent ?? ""} ${drawing.firstElementChild.ariaLabel.split(";")[0]}`;
  const button = Object.assign(document.createElement("button"), { className: "save" });
  Object.assign(button, { textContent: "Save as SVG", ariaLabel: `Save as SVG: ${name}` });
  button.addEventListener("click", () => {
    const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
    const download = `${name.replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 100)}.svg`;
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download }).click();
  });
  (drawing.closest(".scroll") ?? drawing.firstElementChild).after(button);
}

for (const link of document.querySelectorAll("#answers a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
addEventListener("beforeprint", () => {
  for (const trait of document.querySelectorAll(".trait")) trait.open = true;
});
