// The flame graph's panel: its three orders, and the mouse and the keys on it.

import {cached, changeDetector} from '../../../libcommon/browser/cache.js';
import {spellChange} from '../../../libcommon/browser/change.js';
import {fitted} from '../../../libcommon/browser/names.js';
import {spellShare} from '../../../libcommon/browser/quantity.js';
import {NONE, Tree} from '../../../libcommon/browser/tree.js';
import {MAX_LANES, layOutChart, widerChart} from './chart.js';
import {blankCanvas, byId, element, hideTooltip, showTooltip} from './dom.js';
import {BOX_HEIGHT, Painter, kindInWords, legendOf, showsChange} from './painter.js';
import {baseName} from './profile.js';

/**
 * @typedef {import('./explorer.js').Explorer} Explorer
 * @typedef {import('../../../libcommon/browser/tree.js').Box} Box
 */

/**
 * Its name, and then its numbers.
 * @type {(explorer: Explorer, box: Box, measured?: ReturnType<Box['measure']>) => string[]}
 */
function describeBox(explorer, box, {total, self} = box.measure()) {
	const {profile, selection} = explorer, all = selection.total;
	const callee = profile.functions[box.callee];
	const amount = `${spellShare(total.weight, all.weight)} (${profile.spellCost(total)})`;
	const change = spellChange(total.base * selection.baseScale, total.weight, explorer.isInBoth(box.callee));
	const before = `${spellShare(total.base, all.base)} (${profile.spell(total.base)})`;
	return [
		fitted(callee ? callee.short : box.caption, 400),
		showsChange(explorer) ? `${before} → ${amount}: ${change}` : amount,
		self ? `self ${spellShare(self, all.weight)} (${profile.spell(self)})` : '',
		total.blocked ? `blocked for ${spellShare(total.blocked, total.weight)} of its time` : '',
		total.runnable ? `waiting for a CPU for ${spellShare(total.runnable, total.weight)}` : '',
		callee && callee.key ? [kindInWords(callee.kind), baseName(callee.module)].filter(Boolean).join(' in ') : '',
	].filter(Boolean);
}

export class GraphPanel {
	/** @param {Explorer} explorer */
	constructor(explorer) {
		this.explorer = explorer;
		this.scroller = byId('graph');
		this.canvas = /** @type {HTMLCanvasElement} */ (byId('boxes'));
		this.tabs = [...byId('orders').querySelectorAll('button')];
		/** @type {import('../../../libcommon/browser/tree.js').Layout} */
		this.layout = {boxes: [], zoomed: null};
		/**
		 * The identity of the box that the keys act on.
		 * @type {unknown}
		 */
		this.cursor = null;
		this.cachedTree = cached();
		this.hasNewLayout = changeDetector();
		this.hasNewZoom = changeDetector();
		this.hasNewChoice = changeDetector();
		this.hasNewMatches = changeDetector();
		for (const tab of this.tabs) {
			tab.disabled = tab.value === 'time' && !explorer.profile.settings.timed;
			tab.addEventListener('click', () => explorer.go({graph: tab.value, zoom: ''}));
		}
		this.scroller.addEventListener('scroll', () => this.draw());
		this.scroller.addEventListener('keydown', event => this.press(event));
		this.canvas.addEventListener('click', event => this.click(event));
		this.canvas.addEventListener('pointermove', event => this.point(event));
		this.canvas.addEventListener('pointerleave', hideTooltip);
		new ResizeObserver(() => this.show()).observe(this.scroller);
	}

	get order() {
		const {graph} = this.explorer.view;
		return this.tabs.some(tab => tab.value === graph && !tab.disabled) ? graph : '';
	}

	get tree() {
		const {order, explorer: {selection}} = this;
		return this.cachedTree([selection, order], () =>
			new Tree(selection, {upward: order !== '', focus: selection.focus, broadestFirst: true}));
	}

	show() {
		const {explorer, order, scroller} = this, {selection, matches, view} = explorer;
		const width = scroller.clientWidth;
		for (const tab of this.tabs)
			tab.setAttribute('aria-pressed', String(tab.value === order));
		if (this.hasNewLayout(selection, order, view.zoom, width, matches)) {
			this.layout = order === 'time' ? layOutChart(selection, width) :
				this.tree.layOut(view.zoom, width, matches);
			const rows = this.layout.boxes.reduce((most, {row}) => Math.max(most, row + 1), 0);
			byId('graph-sheet').style.height = `${rows * BOX_HEIGHT}px`;
			byId('legend').replaceChildren(...legendOf(explorer));
			hideTooltip();
		}
		const {zoomed} = this.layout;
		if (this.hasNewZoom(order, view.zoom, view.focus))
			scroller.scrollTop = zoomed ? (zoomed.row - 2) * BOX_HEIGHT : 0;
		if (this.hasNewChoice(view.select) && view.select)
			this.revealSelected();
		if (this.hasNewMatches(matches, order))
			this.revealMatch();
		byId('graph-status').replaceChildren(...this.status());
		this.draw();
	}

	status() {
		const box = this.cursorBox();
		if (!box)
			return [this.advice()];
		const [name, ...facts] = describeBox(this.explorer, box);
		return [element('b', {}, name), ` · ${facts.join(' · ')}`];
	}

	advice() {
		const {boxes} = this.layout;
		if (boxes.length === 0)
			return 'There is nothing to draw.';
		if (boxes.filter(({parent}) => !parent).length === MAX_LANES)
			return `The ${MAX_LANES} busiest threads. Choose others in the timeline.`;
		return 'Click a box to select its function, and again to zoom.';
	}

	cursorBox() {
		return this.layout.boxes.find(({identity}) => identity === this.cursor);
	}

	/** Follows a choice that was made in another panel. */
	revealSelected() {
		const {selected} = this.explorer, current = this.cursorBox();
		const boxes = this.layout.boxes.filter(({callee}) => callee === selected);
		if (current && current.callee === selected)
			return;
		this.cursor = null;
		if (boxes.length && !this.explorer.view.zoom)
			this.scrollTo(boxes.reduce((widest, box) => box.width > widest.width ? box : widest));
	}

	/** Brings the best of what the search has found to the middle, unless it is in sight. */
	revealMatch() {
		const {scroller, layout: {boxes, zoomed}} = this;
		const best = this.explorer.matches?.bestOf(boxes.slice(zoomed?.row));
		const top = best ? best.row * BOX_HEIGHT - scroller.scrollTop : 0;
		if (top < 0 || top + BOX_HEIGHT > scroller.clientHeight)
			scroller.scrollTop += top - scroller.clientHeight / 2;
	}

	/** @param {Box} box */
	scrollTo({row}) {
		const {scroller} = this, top = row * BOX_HEIGHT;
		scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + 2 * BOX_HEIGHT - scroller.clientHeight));
	}

	draw() {
		const {scrollTop, clientWidth, clientHeight} = this.scroller, {boxes, zoomed} = this.layout;
		const painter = new Painter(this.explorer, blankCanvas(this.canvas, clientWidth, clientHeight));
		const {selected} = this.explorer;
		for (const box of boxes) {
			const y = box.row * BOX_HEIGHT - scrollTop;
			if (y <= -BOX_HEIGHT || y >= clientHeight)
				continue;
			painter.drawBox(box, y, zoomed !== null && box.row < zoomed.row);
			if (box.identity === this.cursor)
				painter.outline(box, y, 'accent', 2);
			else if (box.callee === selected && selected !== NONE && box.width > 4)
				painter.outline(box, y, 'text', 1);
		}
	}

	/** @param {MouseEvent} event */
	boxAt({offsetX, offsetY}) {
		const at = Math.floor((offsetY + this.scroller.scrollTop) / BOX_HEIGHT);
		return this.layout.boxes.find(({row, x, width}) => row === at && x <= offsetX && offsetX < x + width);
	}

	/** @param {PointerEvent} event */
	point(event) {
		const box = this.boxAt(event);
		this.canvas.style.cursor = !box ? '' : box.identity === this.cursor ? 'zoom-in' : 'pointer';
		if (!box || event.pointerType !== 'mouse') {
			hideTooltip();
			return;
		}
		const measured = box.measure();
		showTooltip(event, describeBox(this.explorer, box, measured));
		Object.assign(byId('tooltip').dataset, {weight: measured.total.weight, end: box.x + box.width});
	}

	/**
	 * The change of view that selects a box's function.
	 * @type {(box: Box) => {select?: string}}
	 */
	choice({callee}) {
		const {key} = this.explorer.profile.functions[callee] || {key: ''};
		return key ? {select: key} : {};
	}

	/** @param {MouseEvent} event */
	click(event) {
		const box = this.boxAt(event), {zoomed} = this.layout;
		if (!box)
			return;
		const zooms = box.identity === this.cursor || box.kind === 'crowd' || (zoomed && box.row < zoomed.row);
		this.cursor = box.identity;
		this.explorer.go({...this.choice(box), ...zooms ? box.zoom() : {}});
	}

	/**
	 * Where an arrow key leads from a box.
	 * @type {(box: Box, key: string) => Box | null | undefined}
	 */
	neighbour(box, key) {
		const {boxes} = this.layout;
		if (key === 'ArrowUp')
			return box.parent;
		if (key === 'ArrowDown')
			return boxes.find(({parent}) => parent === box);
		const peers = boxes.filter(({row, parent}) => box.parent ? row === box.row : !parent);
		return peers[peers.indexOf(box) + (key === 'ArrowLeft' ? -1 : 1)];
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const {explorer, layout: {boxes, zoomed}} = this, current = this.cursorBox(), start = zoomed || boxes[0];
		if (event.key === 'Backspace' && this.order === 'time')
			explorer.go(widerChart(explorer.selection));
		if (!start || event.altKey || event.metaKey)
			return;
		if (event.key.startsWith('Arrow')) {
			const box = current ? this.neighbour(current, event.key) || current : start;
			event.preventDefault();
			this.cursor = box.identity;
			this.scrollTo(box);
			explorer.adjust(this.choice(box));
		} else if (event.key === 'Enter' && current) {
			explorer.go(current.zoom());
		} else if (event.key === 'Backspace' && start.parent) {
			explorer.go(start.parent.zoom());
		}
	}
}
