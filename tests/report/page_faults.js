// Looks over the open page. Each function that is returned at the end gives a list of faults, or of what it found.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const style = element => getComputedStyle(element);
  const describe = element => element.outerHTML.slice(0, 120);
  const isShown = element => element.checkVisibility({visibilityProperty: true, opacityProperty: true});

  function textsIn(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return nodes.filter(node => node.data.trim() && isShown(node.parentElement));
  }

  // A canvas turns any way of writing a colour into red, green, blue and opacity.
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const colours = new Map([["none", [0, 0, 0, 0]]]);
  function rgba(colour) {
    if (!colours.has(colour)) {
      canvas.clearRect(0, 0, 1, 1);
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
      const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data;
      colours.set(colour, [red, green, blue, alpha / 255]);
    }
    return colours.get(colour);
  }

  const faded = (colour, opacity) => rgba(colour).with(3, rgba(colour)[3] * opacity);
  const over = (top, below) => below.map((value, channel) => top[3] * top[channel] + (1 - top[3]) * value);

  function backgroundOf(element) {
    return element ? over(rgba(style(element).backgroundColor), backgroundOf(element.parentElement)) : [255, 255, 255];
  }

  // Relative luminance and contrast are as WCAG 2 defines them.
  function luminance(colour) {
    const linear = value => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = colour.map(value => linear(value / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  function contrast(paint, background) {
    const [darker, lighter] = [luminance(over(paint, background)), luminance(background)].sort((a, b) => a - b);
    return (lighter + 0.05) / (darker + 0.05);
  }

  // A bar is an element with no text that the page places or sizes by a figure.
  const bars = () =>
    all("body [style*='%']").filter(bar => bar instanceof HTMLElement && !bar.textContent.trim() && isShown(bar));
  const shapes = () =>
    all("svg :is(use, circle, rect, path, polygon, polyline, line)").filter(
      shape => !shape.closest("defs, clipPath") && isShown(shape),
    );

  function paintsOf(mark) {
    const css = style(mark);
    const borders = ["Top", "Left"].filter(side => parseFloat(css[`border${side}Width`]));
    const paints =
      mark instanceof SVGElement
        ? [faded(css.fill, css.fillOpacity), faded(css.stroke, css.strokeOpacity)]
        : [css.backgroundColor, ...borders.map(side => css[`border${side}Color`])].map(rgba);
    return paints.filter(paint => paint[3] > 0 && !isGround(paint)).map(paint => paint.with(3, paint[3] * css.opacity));
  }

  // Grid lines and the ground of a chart are meant to be faint.
  function isGround(paint) {
    const grounds = ["--paper", "--panel", "--line"].map(name => style(document.body).getPropertyValue(name));
    return grounds.some(ground => ground && String(rgba(ground)) === String(paint));
  }

  function lowContrast() {
    const faults = [];
    for (const {parentElement: element, data: text} of textsIn(document.body)) {
      const least = /[\p{L}\d]/u.test(text) ? 4.5 : 3; // a key's square is a mark
      const ink = rgba(element instanceof SVGElement ? style(element).fill : style(element).color);
      const ratio = contrast(ink, backgroundOf(element));
      if (ratio < least) faults.push(`text has a contrast of ${ratio.toFixed(1)}: ${describe(element)}`);
    }
    for (const mark of [...bars(), ...shapes()]) {
      const paints = paintsOf(mark);
      const ratio = Math.max(...paints.map(paint => contrast(paint, backgroundOf(mark.parentElement))));
      if (paints.length && ratio < 3) faults.push(`a mark has a contrast of ${ratio.toFixed(1)}: ${describe(mark)}`);
    }
    return faults;
  }

  function offScreen(selector) {
    const range = document.createRange();
    return all(selector)
      .flatMap(textsIn)
      .filter(node => {
        range.selectNode(node);
        const box = range.getBoundingClientRect();
        return box.left < 0 || box.right > document.documentElement.clientWidth;
      })
      .map(node => `off the screen: ${node.data.slice(0, 80)}`);
  }

  function nameOf(chart) {
    const labels = (chart.getAttribute("aria-labelledby") ?? "").split(" ");
    const parts = [...labels.map(id => document.getElementById(id)), chart.querySelector(":scope > title")];
    return chart.getAttribute("aria-label") ?? parts.map(part => part?.textContent ?? "").join("");
  }

  // A mark needs a named image round it. A bar may instead have its value written beside it.
  function withoutAlternative() {
    const isNamed = mark => mark.closest("[role=img]") && nameOf(mark.closest("[role=img]")).trim();
    const hasValue = bar => [bar.parentElement, bar.parentElement.parentElement].some(row => /\d/.test(row.innerText));
    const drawings = all("svg").filter(svg => isShown(svg) && svg.getBoundingClientRect().width > 40);
    const unnamed = [...drawings.filter(svg => !isNamed(svg)), ...bars().filter(bar => !isNamed(bar) && !hasValue(bar))];
    return unnamed.map(mark => `no text alternative: ${describe(mark)}`);
  }

  function images() {
    const elements = all("img, image, picture, video, canvas, object, embed, iframe");
    const backgrounds = all("body, body *").filter(element => style(element).backgroundImage.includes("url("));
    return [...elements, ...backgrounds].map(element => `an image: ${describe(element)}`);
  }

  // Gives each colour of bar, and how many square pixels it covers.
  function barAreas() {
    const areas = new Map();
    for (const bar of bars()) {
      const [paint] = paintsOf(bar);
      const box = bar.getBoundingClientRect();
      if (!paint || Math.min(box.width, box.height) < 5) continue;
      const colour = JSON.stringify(over(paint, backgroundOf(bar.parentElement)));
      areas.set(colour, (areas.get(colour) ?? 0) + box.width * box.height);
    }
    return [...areas].map(([colour, area]) => [JSON.parse(colour), area]);
  }

  const brightness = () => luminance(backgroundOf(document.body));
  return {barAreas, brightness, images, lowContrast, offScreen, withoutAlternative};
})()
