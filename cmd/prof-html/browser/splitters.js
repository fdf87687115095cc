// The bars between panes, which resize them by pointer or by arrow key. A double click undoes that.

import {byId} from './dom.js';

/** In pixels. */
const SPLITTER_STEP = 24, SMALLEST_PANE = 48;

/**
 * A splitter's data names the pane that it sizes, and the variable of page.css that holds the size.
 * @param {HTMLElement} splitter
 */
function listenToSplitter(splitter) {
	const {pane: id = '', size: variable = ''} = splitter.dataset, pane = byId(id), {style} = document.body;
	const isUpright = splitter.getAttribute('aria-orientation') === 'vertical';
	const sign = splitter.compareDocumentPosition(pane) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1;
	const size = () => isUpright ? pane.offsetWidth : pane.offsetHeight;
	/** @type {(event: PointerEvent) => number} */
	const position = event => sign * (isUpright ? event.clientX : event.clientY);
	/** @param {number} pixels */
	const resize = pixels => style.setProperty(variable, `${Math.max(SMALLEST_PANE, pixels)}px`);
	let offset = 0;
	splitter.addEventListener('pointerdown', event => {
		offset = size() - position(event);
		splitter.setPointerCapture(event.pointerId);
		event.preventDefault();
	});
	splitter.addEventListener('pointermove', event =>
		splitter.hasPointerCapture(event.pointerId) && resize(offset + position(event)));
	splitter.addEventListener('dblclick', () => style.removeProperty(variable));
	splitter.addEventListener('keydown', event => {
		const index = (isUpright ? ['ArrowLeft', 'ArrowRight'] : ['ArrowUp', 'ArrowDown']).indexOf(event.key);
		if (index < 0)
			return;
		resize(size() + sign * (index ? SPLITTER_STEP : -SPLITTER_STEP));
		event.preventDefault();
		event.stopPropagation();
	});
}

export function listenToSplitters() {
	for (const splitter of document.querySelectorAll('[role=separator]'))
		listenToSplitter(/** @type {HTMLElement} */ (splitter));
}
