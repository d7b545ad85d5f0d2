/** Builds an element from "tag.class.class". Strings among the children always become text, never markup. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Replaces an element's content, and leaves the keyboard's focus and any sideways scrolling where they were. */
export function refill(element, ...children) {
  const stops = () => [...element.querySelectorAll("a, button, input, select, summary, [tabindex]")];
  const scrollers = () => [...element.querySelectorAll(".scroll")];
  const place = stops().indexOf(document.activeElement);
  const offsets = scrollers().map((scroller) => scroller.scrollLeft);
  fill(element, ...children);
  scrollers().forEach((scroller, index) => (scroller.scrollLeft = offsets[index] ?? 0));
  stops()[place]?.focus({ preventScroll: true });
}
