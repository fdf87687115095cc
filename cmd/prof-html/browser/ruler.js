// The timeline's axis, in elapsed and clock time, and the choosing of a range on it.

import {byId, element} from './dom.js';
import {changeDetector} from './explorer.js';
import {parseRange, spellRange} from './view.js';

/** @typedef {import('./view.js').TimeRange} TimeRange */

/** In pixels. A shorter drag is a click. */
const TICK_SPACING = 90, SHORTEST_DRAG = 4;

/**
 * The least round number of microseconds that is at least `least`.
 * @type {(least: number) => number}
 */
function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
	return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

/**
 * A moment as seconds and as the time of day, if that is known.
 * @type {(time: number, step: number, clock: number) => string[]}
 */
function spellMoment(time, step, clock) {
	const digits = Math.max(0, 6 - Math.floor(Math.log10(step)));
	const day = new Date((clock + time) / 1000).toJSON() || '';
	return [`${(time / 1e6).toFixed(digits)} s`, clock ? day.slice(11, digits ? 20 + Math.min(digits, 3) : 19) : ''];
}

export class RulerPanel {
	/** @param {import('./explorer.js').Explorer} explorer */
	constructor(explorer) {
		const {start, end, timed} = explorer.profile.settings;
		this.explorer = explorer;
		this.whole = {from: start, to: end};
		this.ruler = byId('ruler');
		this.inputs = ['from', 'to'].map(id => /** @type {HTMLInputElement} */ (byId(id)));
		/**
		 * Where a drag began, in the window's pixels.
		 * @type {number | null}
		 */
		this.anchor = null;
		this.hasChanged = changeDetector();
		byId('timeline').classList.toggle('untimed', !timed);
		if (timed)
			this.listen();
	}

	listen() {
		const {explorer, ruler, inputs} = this;
		for (const area of [ruler, byId('tracks')]) {
			area.addEventListener('pointerdown', ({button, clientX}) => {
				const {left, right} = ruler.getBoundingClientRect();
				this.anchor = button === 0 && clientX >= left && clientX <= right ? clientX : null;
			});
		}
		addEventListener('pointermove', event => this.anchor === null || this.shade(this.dragged(this.anchor, event)));
		addEventListener('pointerup', event => this.endDrag(event));
		addEventListener('pointercancel', event => this.endDrag(event));
		for (const input of inputs)
			input.addEventListener('change', () =>
				this.choose(parseRange(inputs.map(it => it.value).join('..'), this.whole)));
		byId('magnify').addEventListener('click', () =>
			explorer.go({span: this.canMagnify ? explorer.view.range : ''}));
		byId('timeline').addEventListener('keydown', event => event.target instanceof HTMLInputElement ||
			this.press(event));
		new ResizeObserver(() => this.show()).observe(ruler);
	}

	get span() {
		return parseRange(this.explorer.view.span, this.whole);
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
		const step = roundStep((this.span.to - this.span.from) / this.ruler.clientWidth / 2);
		return {from: step * Math.floor(from / step), to: step * Math.ceil(to / step)};
	}

	/** @type {(anchor: number, event: PointerEvent) => TimeRange} */
	dragged(anchor, {clientX}) {
		const {left, width} = this.ruler.getBoundingClientRect(), {from, to} = this.span;
		const ends = [anchor, clientX].map(x => from + (to - from) * Math.max(0, Math.min(1, (x - left) / width)));
		return this.rounded({from: Math.min(...ends), to: Math.max(...ends)});
	}

	/** @param {PointerEvent} event */
	endDrag(event) {
		const {anchor, explorer} = this;
		this.anchor = null;
		if (anchor === null)
			return;
		if (event.type === 'pointercancel')
			this.show();
		else if (Math.abs(event.clientX - anchor) < SHORTEST_DRAG)
			explorer.go({range: explorer.view.span});
		else
			this.choose(this.dragged(anchor, event));
	}

	/** @param {TimeRange} range */
	choose(range) {
		this.explorer.go({range: range.from <= this.whole.from && range.to >= this.whole.to ? '' : spellRange(range)});
	}

	/**
	 * Left and right move the range by half its length; minus and plus halve and double it.
	 * @param {KeyboardEvent} event
	 */
	press(event) {
		const {from, to} = this.explorer.selection.range, {whole} = this, length = to - from;
		const [shift, factor] = new Map([['ArrowLeft', [-0.5, 1]], ['ArrowRight', [0.5, 1]], ['-', [0.25, 0.5]],
			['+', [-0.5, 2]], ['=', [-0.5, 2]]]).get(event.key) || [];
		if (!factor || event.ctrlKey || event.metaKey || event.altKey)
			return;
		const newLength = Math.max(2, factor * length);
		const start = Math.max(whole.from, Math.min(from + shift * length, whole.to - newLength));
		event.preventDefault();
		this.choose({from: start, to: start + newLength});
	}

	/**
	 * Dims what lies outside the range.
	 * @param {TimeRange} range
	 */
	shade(range) {
		const {from, to} = this.span, {style} = byId('timeline');
		/** @type {(time: number) => number} */
		const fraction = time => Math.max(0, Math.min(1, (time - from) / (to - from)));
		style.setProperty('--from', String(fraction(range.from)));
		style.setProperty('--to', String(fraction(range.to)));
		this.inputs[0].value = range.from === this.whole.from ? '' : String(range.from / 1e6);
		this.inputs[1].value = range.to === this.whole.to ? '' : String(range.to / 1e6);
	}

	show() {
		const {profile: {settings}, selection, view} = this.explorer, {from, to} = this.span;
		const width = this.ruler.clientWidth, magnify = byId('magnify');
		if (!settings.timed)
			return;
		this.shade(selection.range);
		magnify.hidden = !view.range && !view.span;
		magnify.textContent = this.canMagnify ? 'Zoom in' : 'Zoom out';
		if (!this.hasChanged(view.span, width))
			return;
		const step = roundStep((to - from) * TICK_SPACING / Math.max(width, TICK_SPACING)),
			first = Math.ceil(from / step);
		this.ruler.replaceChildren(...Array.from({length: Math.ceil(to / step) - first}, (_, i) => {
			const time = (first + i) * step, [elapsed, clock] = spellMoment(time, step, settings.clock);
			return element('span', {style: `left:${100 * (time - from) / (to - from)}%`}, elapsed,
				element('small', {}, clock));
		}));
	}
}
