// Axes and lines in SVG. Charts are drawn at their real width, so text keeps its size on a phone.

const DAY = 864e5;
const extent = (values) => [Math.min(...values), Math.max(...values)];

function linear([low, high], [from, to]) {
  return (value) => from + (high > low ? (value - low) / (high - low) : 0.5) * (to - from);
}

/** A range with room at both ends, and never so narrow that it magnifies rounding errors. */
function padded([low, high], share, precision = 1e-4) {
  const room = Math.max((high - low) * share, Math.abs(high) * precision) || 1;
  return [low - room, high + room];
}

/** About `count` round values, each with its label. */
function numberTicks([low, high], count, { format = fixed, least = 0, shift = 0 } = {}) {
  const rough = Math.max((0.8 * (high - low)) / count, least, Math.abs(high) * 1e-9) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const digits = Math.min(Math.max(0, -Math.floor(Math.log10(step) + shift + 1e-9)), 20);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step).map((v) => [v, format(v, digits)]);
}

const percentTicks = (range, count) => numberTicks(range, count, { format: percent, shift: 2 });
const dateText = (time, length = 10) =>
  new Date(time).toISOString().slice(0, length).replace("T", " ");

function dateTicks([low, high], count) {
  if (high - low < 90 * DAY) {
    const unit = high - low < 3 * DAY ? DAY / 24 : DAY;
    const ticks = numberTicks([low / unit, high / unit], count / 1.5, { least: 1 });
    return ticks.map(([value]) => [value * unit, dateText(value * unit, unit < DAY ? 16 : 10)]);
  }
  const months = (high - low) / (30.4 * DAY);
  const step = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200].find((n) => months / n <= count) ?? 6000;
  const date = new Date(low);
  const ticks = [];
  date.setUTCFullYear(date.getUTCFullYear() - (date.getUTCFullYear() % Math.ceil(step / 12)), 0, 1);
  for (date.setUTCHours(0, 0, 0, 0); date <= high; date.setUTCMonth(date.getUTCMonth() + step)) {
    if (date >= low) ticks.push([+date, dateText(date, step < 12 ? 7 : 4)]);
  }
  return ticks;
}

/** Draw empty axes in `holder`. Returns the drawing, its two scales and the edges of its plot. */
function frame(holder, { height, x, y, description, right = 12, top = y.title ? 24 : 8 }) {
  const width = holder.clientWidth;
  const yTicks = (y.ticks ?? numberTicks)(y.range, height / 45);
  const left = 12 + 6.4 * Math.max(1, ...yTicks.map(([, text]) => text.length));
  const box = { left, right: width - right, top, bottom: height - (x.title ? 38 : 22) };
  const toX = linear(x.range, [box.left, box.right]);
  const toY = linear(y.range, [box.bottom, box.top]);
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    yTicks.map(([value, text]) => [
      svg("path", { class: "grid", d: `M${left} ${toY(value)}H${box.right}` }),
      svg("text", { class: "end", x: left - 7, y: toY(value) + 4 }, text),
    ]),
    (x.ticks ?? numberTicks)(x.range, (box.right - left) / 65).map(([value, text]) => [
      svg("path", { class: "axis", d: `M${toX(value)} ${box.bottom}v4` }),
      svg("text", { class: "middle", x: toX(value), y: box.bottom + 17 }, text),
    ]),
    svg("path", { class: "axis", d: `M${left} ${box.bottom}H${box.right}` }),
    x.title && svg("text", { class: "middle", x: (left + box.right) / 2, y: height - 3 }, x.title),
    y.title && svg("text", { x: 0, y: 11 }, y.title),
  );
  show(holder, drawing);
  return { drawing, toX, toY, box };
}

const through = (points) => points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

/** A line with a dot at each point; `describe(i)` is the tooltip of dot i. */
function line({ drawing, toX, toY }, xs, ys, color, describe) {
  const points = xs.map((x, i) => [toX(x), toY(ys[i])]);
  const r = xs.length > 60 ? 1 : 2.2;
  const dot = ([cx, cy], i) => svg("circle", { cx, cy, r }, svg("title", {}, describe(i)));
  const path = svg("polyline", { points: through(points) });
  drawing.append(svg("g", { class: `series color-${color}` }, path, points.map(dot)));
}
