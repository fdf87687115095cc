// The timeline's axis, in elapsed and clock time, and the choosing of a range on it.

import {changeDetector} from '../../../libcommon/browser/cache.js';
import {byId, element, isTyping} from './dom.js';
import {RangeBoxes} from './ends.js';
import {movedRange, spellRange} from './view.js';

/** @typedef {import('./view.js').TimeRange} TimeRange */

/** In pixels. */
const TICK_SPACING = 90;

/** In pixels. A shorter drag is a click. */
export const SHORTEST_DRAG = 4;

/**
 * The least round number of microseconds that is at least `least`.
 * @type {(least: number) => number}
 */
function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
	return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

/** @type {(step: number) => number} */
function decimalsFor(step) {
	return Math.max(0, 6 - Math.floor(Math.log10(Math.max(step, 1))));
}

/**
 * With as many decimals as it takes to tell times apart that differ by `step`.
 * @type {(time: number, step: number) => string}
 */
export function spellSeconds(time, step) {
	return (time / 1e6).toFixed(decimalsFor(step));
}

/** @type {(time: number, step: number) => string} */
function spellTimeOfDay(time, step) {
	const digits = Math.min(decimalsFor(step), 3);
	return (new Date(time / 1000).toJSON() || '').slice(11, digits ? 20 + digits : 19);
}

/**
 * The time at a pixel of the window, while the timeline shows `span`.
 * @type {(x: number, span: TimeRange) => number}
 */
export function timeAt(x, {from, to}) {
	const {left, width} = byId('ruler').getBoundingClientRect();
	return from + (to - from) * Math.max(0, Math.min(1, (x - left) / width));
}

export class RulerPanel {
	/** @param {import('./explorer.js').Explorer} explorer */
	constructor(explorer) {
		const {timed} = explorer.profile.settings;
		this.explorer = explorer;
		this.ruler = byId('ruler');
		this.boxes = new RangeBoxes(explorer);
		/**
		 * Where a drag began, in the window's pixels.
		 * @type {number | null}
		 */
		this.anchor = null;
		this.hasChanged = changeDetector();
		this.hasNewRange = changeDetector();
		byId('timeline').classList.toggle('untimed', !timed);
		if (timed)
			this.listen();
	}

	listen() {
		const {explorer, ruler} = this;
		for (const area of [ruler, byId('tracks')]) {
			area.addEventListener('pointerdown', ({button, clientX}) => {
				const {left, right} = ruler.getBoundingClientRect();
				this.anchor = button === 0 && clientX >= left && clientX <= right ? clientX : null;
			});
		}
		addEventListener('pointermove', event => this.anchor === null || this.shade(this.dragged(this.anchor, event)));
		addEventListener('pointerup', event => this.endDrag(event));
		addEventListener('pointercancel', event => this.endDrag(event));
		byId('magnify').addEventListener('click', () =>
			explorer.go({span: this.canMagnify ? explorer.view.range : ''}));
		byId('timeline').addEventListener('keydown', event => isTyping(event) || this.press(event));
		new ResizeObserver(() => this.show()).observe(ruler);
	}

	get canMagnify() {
		const {range, span} = this.explorer.view;
		return range !== '' && range !== span;
	}

	/**
	 * Rounds a range to about a pixel, which keeps addresses short.
	 * @type {(range: TimeRange) => TimeRange}
	 */
	rounded({from, to}) {
		const {span} = this.explorer, step = roundStep((span.to - span.from) / this.ruler.clientWidth / 2);
		return {from: step * Math.floor(from / step), to: step * Math.ceil(to / step)};
	}

	/** @type {(anchor: number, event: PointerEvent) => TimeRange} */
	dragged(anchor, {clientX}) {
		const ends = [anchor, clientX].map(x => timeAt(x, this.explorer.span));
		return this.rounded({from: Math.min(...ends), to: Math.max(...ends)});
	}

	/** @param {PointerEvent} event */
	endDrag(event) {
		const {anchor, explorer} = this;
		this.anchor = null;
		if (anchor === null)
			return;
		this.shade(explorer.selection.range);
		if (event.type === 'pointercancel')
			return;
		if (Math.abs(event.clientX - anchor) >= SHORTEST_DRAG)
			this.choose(this.dragged(anchor, event));
		else if (this.ruler.contains(/** @type {Node} */ (event.target)))
			explorer.go({range: explorer.view.span});
	}

	/** @param {TimeRange} range */
	choose(range) {
		this.explorer.go({range: spellRange(range, this.explorer.profile.whole)});
	}

	/**
	 * Left and right move the range by half its length; minus and plus halve and double it.
	 * @param {KeyboardEvent} event
	 */
	press(event) {
		const {selection, profile} = this.explorer;
		const [shift, factor] = new Map([['ArrowLeft', [-0.5, 1]], ['ArrowRight', [0.5, 1]], ['-', [0, 0.5]],
			['+', [0, 2]], ['=', [0, 2]]]).get(event.key) || [];
		if (!factor || event.ctrlKey || event.metaKey || event.altKey)
			return;
		event.preventDefault();
		this.choose(movedRange(selection.range, shift, factor, profile.whole));
	}

	/**
	 * Dims what lies outside the range.
	 * @param {TimeRange} range
	 */
	shade(range) {
		const {from, to} = this.explorer.span, {style} = byId('timeline');
		/** @type {(time: number) => number} */
		const fraction = time => Math.max(0, Math.min(1, (time - from) / (to - from)));
		style.setProperty('--from', String(fraction(range.from)));
		style.setProperty('--to', String(fraction(range.to)));
		this.boxes.fill(range);
	}

	show() {
		const {profile: {settings}, selection, view} = this.explorer, {from, to} = this.explorer.span;
		const width = this.ruler.clientWidth, magnify = byId('magnify');
		if (!settings.timed)
			return;
		if (this.hasNewRange(view.range, view.span))
			this.shade(selection.range);
		magnify.hidden = !view.range && !view.span;
		magnify.textContent = this.canMagnify ? 'Zoom in' : 'Zoom out';
		if (!this.hasChanged(view.span, width))
			return;
		const step = roundStep((to - from) * TICK_SPACING / Math.max(width, TICK_SPACING)),
			first = Math.ceil(from / step);
		this.ruler.replaceChildren(...Array.from({length: Math.ceil(to / step) - first}, (_, i) => {
			const time = (first + i) * step;
			return element('span', {style: `left:${100 * (time - from) / (to - from)}%`},
				`${spellSeconds(time, step)} s`,
				element('small', {}, settings.clock ? spellTimeOfDay(settings.clock + time, step) : ''));
		}));
	}
}
