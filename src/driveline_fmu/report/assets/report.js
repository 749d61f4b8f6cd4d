"use strict";
const { plots, colours } = JSON.parse(document.getElementById("data").textContent);
const HEIGHT = 240, TALL = 440;
const RED = "#c0302b", INK = "#1c2530";
const SHADES = [[255, 255, 255], [158, 202, 225], [31, 111, 178], [94, 36, 120], [230, 85, 13]]; // as .shades in the style sheet
const FONT = "12px system-ui, sans-serif";

const unpack = (text, Type) => Array.from(new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer));
const shown = (value, digits) => (value == null ? "" : String(Number(value.toPrecision(digits))).replace("-", "−"));

function columns(curve) {
  const x = unpack(curve.x, Float64Array);
  // uPlot.join keeps one value for each x, so repeats are set a hair apart.
  for (let i = 1; i < x.length; i++) if (x[i] <= x[i - 1]) x[i] = x[i - 1] + (Math.abs(x[i - 1]) * 1e-15 || 1e-300);
  return [x, unpack(curve.y, Float32Array).map((y) => (Number.isFinite(y) ? y : null))];
}

// Curves are thinned one by one, so the cursor's x need not be among a curve's own.
function nearestSample(chart, series, index) {
  const y = chart.data[series];
  for (let distance = 0; distance < y.length; distance++) {
    if (y[index - distance] !== undefined) return index - distance;
    if (y[index + distance] !== undefined) return index + distance;
  }
  return index;
}

function series(curve, index, marked) {
  const colour = curve.isLimit ? RED : marked && curve.style === "points" ? INK : colours[index % colours.length];
  const paths = { steps: uPlot.paths.stepped({ align: 1 }), points: () => null, line: uPlot.paths.linear() };
  return {
    label: curve.label,
    stroke: colour,
    width: 1.5,
    dash: index < colours.length && !curve.isLimit ? [] : [6, 4],
    paths: paths[curve.style],
    points: { show: curve.style === "points" || atob(curve.x).length === 8, size: curve.style === "points" && marked ? 8 : 5, fill: colour },
    value: (_, value) => shown(value, 5),
  };
}

function axis(options) {
  const lines = { stroke: "#e8ebef", width: 1 };
  const values = (_, ticks) => ticks.map((tick) => shown(tick, 10));
  return { stroke: "#5c6877", font: FONT, labelFont: FONT, grid: lines, ticks: { ...lines, size: 4 }, values, ...options };
}

// Lines across the plot, rising. Those too close to have a label each share one.
function drawLevels(chart, levels) {
  const { ctx, bbox } = chart;
  const groups = [];
  ctx.save();
  Object.assign(ctx, { strokeStyle: "#1c2530", fillStyle: "#1c2530", lineWidth: devicePixelRatio, textAlign: "left" });
  Object.assign(ctx, { textBaseline: "middle", font: `${12 * devicePixelRatio}px system-ui, sans-serif` });
  ctx.setLineDash([]);
  for (const [label, level] of levels) {
    const y = chart.valToPos(level, "y", true);
    if (y < bbox.top || y > bbox.top + bbox.height) continue;
    ctx.beginPath();
    ctx.moveTo(bbox.left, y);
    ctx.lineTo(bbox.left + bbox.width, y);
    ctx.stroke();
    const last = groups.at(-1);
    if (last && last.y - y < 12 * devicePixelRatio) last.text = `${last.first}–${label}`;
    else groups.push({ y, first: label, text: label });
  }
  for (const { y, text } of groups) ctx.fillText(text, bbox.left + bbox.width + 5 * devicePixelRatio, y);
  ctx.restore();
}

function pictureOf({ columns, shades }) {
  const values = unpack(shades, Uint8Array), image = new ImageData(columns, values.length / columns);
  values.forEach((value, index) => {
    const place = (value / 256) * (SHADES.length - 1), low = Math.floor(place);
    image.data.set([...SHADES[low].map((part, n) => part + (place - low) * (SHADES[low + 1][n] - part)), 255], 4 * index);
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// The picture and the barred bands, which lie behind the curves.
function drawGround(chart, plot, picture) {
  const { ctx, bbox } = chart, at = (value, axis) => chart.valToPos(value, axis, true);
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  if (picture) {
    const [[left, right], [bottom, top]] = ["x", "y"].map((axis) => plot.shading[axis].map((edge) => at(edge, axis)));
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(picture, left, top, right - left, bottom - top);
  }
  ctx.fillStyle = `${RED}22`;
  for (const [low, high] of plot.bands) ctx.fillRect(at(low, "x"), bbox.top, Math.max(at(high, "x") - at(low, "x"), 1), bbox.height);
  ctx.restore();
}

// uPlot's own ticks lose their labels over less than a decade, and over very many.
function logarithmicTicks(chart, index, low, high) {
  const labels = (index ? chart.bbox.height / 22 : chart.bbox.width / 50) / devicePixelRatio;
  const room = labels / Math.log10(high / low); // in a decade
  const every = Math.ceil(1 / room), first = every * Math.floor(Math.log10(low) / every);
  const fine = high < 3 * low && 10 ** Math.ceil(Math.log10((high - low) / 8));
  if (fine) return Array.from({ length: 9 }, (_, n) => fine * (Math.ceil(low / fine) + n)).filter((tick) => tick <= high);
  const digits = room > 20 ? [1, 2, 3, 4, 5, 6, 7, 8, 9] : room > 3.3 ? [1, 2, 5] : [1], ticks = [];
  for (let power = first; 10 ** power <= high; power += every) ticks.push(...digits.map((digit) => digit * 10 ** power));
  return ticks.filter((tick) => low <= tick && tick <= high);
}

const ticksFor = ({ distr }) => (distr ? { splits: logarithmicTicks, filter: (_, ticks) => ticks } : {});

// An axis that spans less than a decade is linear.
function scale(isLogarithmic, values, ends) {
  const known = values.filter((value) => value != null);
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((a, b) => pick(a, b), known[0]));
  return isLogarithmic && high > 10 * low ? { distr: 3, range: ends } : {};
}

function draw(plot, holder) {
  if (!plot.shading && !plot.curves.some((curve) => curve.x)) return holder.append("No data.");
  const widest = (labels) => Math.max(0, ...(labels ?? []).map((label) => label.length));
  // A row with no values stretches the x axis to its range.
  const span = plot.xRange ?? plot.shading?.x, picture = plot.shading && pictureOf(plot.shading);
  const data = uPlot.join([...plot.curves.map(columns), ...(span ? [[span]] : [])]);
  const levels = plot.levels.map(([, level]) => level);
  const height = levels.length || picture ? TALL : HEIGHT;
  const around = (_, low, high) => [Math.min(low ?? 1, ...levels) / 1.5, Math.max(high ?? 1, ...levels) * 1.5];
  const x = scale(plot.log.includes("x"), data[0], (_, low, high) => [low, high]);
  const y = scale(plot.log.includes("y"), [...data.slice(1).flat(), ...levels], around);
  if (picture) y.range = () => plot.shading.y;
  else if (levels.length && !y.distr) y.range = (_, low, high) => [0, Math.max(high ?? 0, 1.1 * Math.max(...levels))];
  const options = {
    width: holder.clientWidth,
    height,
    padding: [null, levels.length ? 48 : null, null, null],
    hooks: { drawAxes: [(chart) => drawGround(chart, plot, picture), (chart) => drawLevels(chart, plot.levels)] },
    pxAlign: false,
    scales: { x: { time: false, ...x }, y },
    axes: [
      axis({ label: plot.xLabel, size: 26, labelSize: 18, space: 64, ...ticksFor(x) }),
      axis({ size: (_, labels) => Math.max(52, 14 + 7.5 * widest(labels)), ...ticksFor(y) }),
    ],
    series: [{ label: plot.xLabel, value: (_, value) => shown(value, 8) }, ...plot.curves.map((curve, index) => series(curve, index, levels.length))],
    // Synchronised cursors carry the zoom too, but must not carry clicks on the legend.
    cursor: { y: false, dataIdx: nearestSample, sync: { key: `x ${plot.xLabel}`, setSeries: false } },
  };
  const chart = new uPlot(options, data, holder);
  new ResizeObserver(() => chart.setSize({ width: holder.clientWidth, height })).observe(holder);
}

document.querySelectorAll(".plot").forEach((holder, index) => draw(plots[index], holder));
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));
