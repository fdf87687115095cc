// Building and finding elements. Text is only ever added as text, never as markup.

/** @type {(id: string) => HTMLElement} */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes?: Record<string, string | number | boolean>,
 *     ...children: (Node | string)[]) => HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
	const created = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes))
		created.setAttribute(name, String(value));
	created.append(...children);
	return created;
}

/**
 * @type {(attributes: Record<string, string | number | boolean>, action: () => void, ...children: (Node | string)[]) =>
 *     HTMLElement}
 */
export function button(attributes, action, ...children) {
	const created = element('button', attributes, ...children);
	created.addEventListener('click', action);
	return created;
}

/**
 * Whether a key is meant for a box of text or a menu.
 * @type {(event: KeyboardEvent) => boolean}
 */
export function isTyping({target}) {
	return target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
}

/**
 * Runs `redraw`. If that removes the element that had the keyboard, its successor with the same
 * data-key gets it, or else the panel that it was in.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
	const focused = /** @type {HTMLElement} */ (document.activeElement), {key} = focused.dataset;
	const panel = focused.closest('section');
	redraw();
	if (focused.isConnected || !panel)
		return;
	const successor = [...panel.querySelectorAll('button'), ...panel.querySelectorAll('select')]
		.find(control => key && control.dataset.key === key);
	(successor || panel).focus({preventScroll: true});
}

/**
 * Sizes a canvas in CSS pixels, sharply on any screen.
 * @type {(canvas: HTMLCanvasElement, width: number, height: number) => CanvasRenderingContext2D}
 */
export function blankCanvas(canvas, width, height) {
	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
	pen.scale(devicePixelRatio, devicePixelRatio);
	return pen;
}

/** @type {Map<string, string>} */
const knownColours = new Map();

export const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/**
 * Without a choice of "light" or "dark", the system's holds.
 * @param {string} choice
 */
export function applyTheme(choice) {
	document.documentElement.classList.toggle('dark', choice === 'dark' || (choice !== 'light' && prefersDark.matches));
}

export function themeName() {
	return document.documentElement.classList.contains('dark') ? 'dark' : 'light';
}

/**
 * Gives a function that looks up the colours of theme.css.
 * @returns {(name: string) => string}
 */
export function palette() {
	const theme = themeName(), style = getComputedStyle(document.documentElement);
	return name => {
		const key = `${theme} ${name}`, colour = knownColours.get(key) || style.getPropertyValue(`--${name}`);
		knownColours.set(key, colour);
		return colour;
	};
}

/**
 * A square in one of those colours.
 * @type {(paint: string) => HTMLElement}
 */
export function swatch(paint) {
	return element('i', {class: 'swatch', style: `background:var(--${paint})`});
}

/**
 * Shows a heading and lines of text beside the pointer.
 * @type {(event: MouseEvent, lines: string[]) => void}
 */
export function showTooltip({clientX, clientY}, [heading, ...lines]) {
	const tooltip = byId('tooltip');
	tooltip.hidden = false;
	tooltip.replaceChildren(element('b', {}, heading), lines.join('\n'));
	const {offsetWidth, offsetHeight} = tooltip, fitsBelow = clientY + 20 + offsetHeight < innerHeight;
	tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, document.body.clientWidth - offsetWidth - 4))}px`;
	tooltip.style.top = `${Math.max(0, fitsBelow ? clientY + 20 : clientY - 12 - offsetHeight)}px`;
}

export function hideTooltip() {
	byId('tooltip').hidden = true;
}
